#include "schuss/io/text/libsvm_dialect.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "schuss/base/text.h"
#include "schuss/io/text/text_lines.h"

namespace schuss {
namespace {

constexpr std::string_view kCellMarks = ",;\"";

// Takes the text up to the next of `stops`, and that stop.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

bool is_number_with_comma(std::string_view text) {
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  return to_number(number).has_value();
}

// A line whose cells are taken for a label and pairs.
struct ExportedRow {
  std::string_view line;
  std::optional<double> label;
  std::size_t pairs = 0;
  bool has_other_cells = false;
  bool rises = true;
  bool has_value = false;  // One that cannot be the minutes of a time such as 08:30.

  explicit ExportedRow(std::string_view whole) : line(take_until(whole, "#")) {
    std::optional<std::uint64_t> last;
    bool first = true;
    for (std::string_view rest = line; !rest.empty();) {
      std::string_view word = take_until(rest, " \t,;\"");
      if (word.empty() || word.starts_with("qid:")) continue;
      if (std::exchange(first, false)) {
        label = to_number(word);
        if (label) continue;
      }
      const std::optional<std::uint64_t> index = to_unsigned(take_until(word, ":"));
      if (!index || !to_number(word)) {
        has_other_cells = true;
        continue;
      }
      ++pairs;
      rises = rises && index > std::exchange(last, index);
      has_value = has_value || word.substr(0, word.find('.')).size() != 2 || !isdigit(word[0]);
    }
  }

  bool has_cell_marks() const { return line.find_first_of(kCellMarks) != line.npos; }

  // A table's cells may be scores or ratios, such as 4:3. Those would not rise along every row.
  bool is_telling() const { return pairs >= 3 && rises && has_value; }
};

// None if no line can have a pair, which spares most tables the work.
std::vector<ExportedRow> first_rows_of(std::string_view start) {
  constexpr std::size_t kSampledLines = 100;
  if (start.find(':') == start.npos) return {};
  std::vector<ExportedRow> rows;
  while (rows.size() < kSampledLines && !start.empty()) rows.emplace_back(pop_line(start));
  return rows;
}

// pandas heads a column 0, and some programs write the number of rows first. A row without pairs
// looks the same, but has one of the classes.
bool starts_with_lone_number(std::span<const ExportedRow> rows) {
  if (!rows[0].label || rows[0].pairs > 0) return false;
  std::set<double> classes;
  for (const ExportedRow& row : rows.subspan(1)) {
    if (row.label && row.pairs == 0) return false;
    if (row.label) classes.insert(*row.label);
  }
  return !classes.contains(*rows[0].label) && 10 * classes.size() <= rows.size();
}

}  // namespace

// The first line with more than a label decides. A table may have a time such as 08:30 in a cell,
// but then other cells follow without a colon, or a header comes first. Decimal commas and a space
// after the colon are for the parser to refuse. One pair with a comma may be a time and a cell.
std::optional<bool> is_libsvm(std::string_view start) {
  std::optional<bool> otherwise;
  while (!start.empty()) {
    std::string_view line = take_until(start, "\r\n");
    line = take_until(line, "#");
    std::size_t pairs = 0;
    bool first = true;
    bool has_comma = false;
    while (!line.empty() && pairs < 4) {
      std::string_view word = take_until(line, " \t");
      if (word.empty()) continue;
      const bool label = std::exchange(first, false) && word.find(':') == word.npos;
      // Several labels with commas between them are for the parser to refuse.
      if (label &&
          (line.find(':') != line.npos ? word.find_first_not_of("+-.,0123456789eE") == word.npos
                                       : to_number(word).has_value()))
        continue;
      if (label || word.find(':') == word.npos) return false;
      const std::string_view index = take_until(word, ":");
      if ((index != "qid" && !to_number(index)) || word.find(':') != word.npos) return false;
      if (word.empty() && to_number(trim(take_until(line, " \t")))) return true;
      if (word.find(',') != word.npos) {
        if (!is_number_with_comma(word)) return false;
        has_comma = true;
        otherwise = false;
      }
      ++pairs;
    }
    if (pairs > (has_comma ? 1 : 0)) return true;
  }
  return otherwise;
}

bool has_libsvm_pairs(std::string_view start) {
  const std::vector<ExportedRow> rows = first_rows_of(start);
  return std::ranges::all_of(rows, &ExportedRow::rises) &&
         2 * std::ranges::count_if(rows, &ExportedRow::is_telling) > std::ssize(rows);
}

std::optional<LibsvmDialect> LibsvmDialect::of_export(std::string_view start) {
  constexpr std::size_t kMostTitleLines = 8;
  const ExportedRow first(start.substr(0, start.find_first_of("\r\n")));
  if (first.is_telling() && !first.has_cell_marks()) return std::nullopt;
  const std::vector<ExportedRow> rows = first_rows_of(start);
  if (std::ranges::none_of(rows, &ExportedRow::is_telling)) return std::nullopt;
  LibsvmDialect dialect = {.title_lines = starts_with_lone_number(rows) ? 1U : 0U};
  bool has_begun = false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    has_begun = has_begun || rows[i].pairs > 0;
    if (rows[i].has_other_cells || !rows[i].rises) {
      if (has_begun || i >= kMostTitleLines) return std::nullopt;
      dialect.title_lines = i + 1;
    } else if (rows[i].has_cell_marks()) {
      dialect.has_cells = true;
    }
  }
  return dialect;
}

void LibsvmDialect::clean(std::span<char> text) const {
  const std::string_view view(text.data(), text.size());
  for (std::size_t i = view.find('#'); i != view.npos; i = view.find('#', i)) {
    for (; !is_line_end(text[i]); ++i) text[i] = ' ';
  }
  if (!has_cells) return;
  for (const char mark : kCellMarks) std::ranges::replace(text, mark, ' ');
}

}  // namespace schuss
