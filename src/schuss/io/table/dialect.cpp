#include "schuss/io/table/dialect.h"

#include <map>

#include "schuss/base/text.h"

namespace schuss {
namespace {

// The share of rows that have the usual width, from the first of them on. 0 if that width is 1.
std::optional<double> evenness(const TextSample& sample, Dialect dialect, Cells& cells) {
  try {
    cells.split(sample_rows(sample, dialect), dialect);
  } catch (const BadText&) {
    return std::nullopt;
  }
  const auto& rows = cells.rows();
  const std::size_t width = usual_width(rows);
  if (width < 2) return 0;
  const auto usual = [&](Cells::Row row) { return row.size == width; };
  // A few title lines count for little, but a dialect that needs none is better.
  const auto titles = static_cast<double>(std::ranges::find_if(rows, usual) - rows.begin());
  return static_cast<double>(std::ranges::count_if(rows, usual)) /
         (static_cast<double>(rows.size()) - (titles <= 20 ? 0.9 * titles : 0));
}

char separator_named(const std::string& name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name == "space") return ' ';
  if (name.size() != 1 || name[0] == '"' || is_line_end(name[0])) {
    throw UsageError("--separator must be one character, tab or space, not {}", quote(name));
  }
  return name[0];
}

// In order of preference. Cells hold commas more often than they hold the first three.
std::string separators_to_try(std::string_view text, const FormatOptions& options,
                              const FileLayout* known) {
  if (options.separator) return {separator_named(*options.separator)};
  const std::string first_line(text.substr(0, text.find_first_of("\r\n")));
  if (first_line.size() == 5 && first_line.starts_with("sep=")) return {first_line.back()};
  if (known != nullptr) {
    for (const FileLayout::Field& field : known->fields) {
      if (field.name == first_line) return ",";  // A single column, whatever its cells hold.
    }
  }
  return "\t;|, ";
}

}  // namespace

Dialect find_dialect(const TextSample& sample, const FormatOptions& options,
                     const FileLayout* known) {
  const std::string separators = separators_to_try(sample.text(), options, known);
  Dialect best = {separators.size() == 1 ? separators[0] : ',', options.quotes != "no"};
  double best_score = 0;
  Cells cells;
  for (const char separator : separators) {
    if (sample.text().find(separator) == std::string_view::npos) continue;
    if (separator == ' ' && best_score >= 0.5) continue;
    Dialect dialect = {separator, options.quotes != "no"};
    std::optional<double> score = evenness(sample, dialect, cells);
    if (!score) {
      // Tab-separated text often leaves quotes as they are. Elsewhere they are a fault to report.
      score = evenness(sample, {separator, false}, cells);
      if (separator == '\t' && score == 1.0 && !options.quotes) dialect.quotes = false;
      if (dialect.quotes) *score *= 0.95;
    }
    if (*score > best_score && (separator != ' ' || *score >= 0.6)) {
      best = dialect;
      best_score = *score;
    }
  }
  return best;
}

std::string_view sample_rows(const TextSample& sample, Dialect dialect) {
  const std::string_view text = sample.text();
  return sample.is_whole_file() ? text : text.substr(0, dialect.whole_rows(text));
}

std::size_t usual_width(std::span<const Cells::Row> rows) {
  std::map<std::size_t, std::size_t> counts;
  std::pair<std::size_t, std::size_t> best;
  for (const Cells::Row row : rows) best = std::max(best, {++counts[row.size], row.size});
  return best.second;
}

}  // namespace schuss
