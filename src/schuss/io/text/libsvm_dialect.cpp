#include "schuss/io/text/libsvm_dialect.h"

#include <algorithm>
#include <string>
#include <utility>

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
  std::size_t pairs = 0;
  bool is_sound = true;    // It has nothing else, and its indices rise.
  bool has_value = false;  // One that cannot be the minutes of a time such as 08:30.

  explicit ExportedRow(std::string_view line) {
    std::optional<std::uint64_t> last;
    bool first = true;
    for (line = take_until(line, "#"); !line.empty();) {
      std::string_view word = take_until(line, " \t,;\"");
      if (word.empty() || (std::exchange(first, false) && to_number(word))) continue;
      if (word.starts_with("qid:")) continue;
      const std::optional<std::uint64_t> index = to_unsigned(take_until(word, ":"));
      const bool is_pair = index && to_number(word);
      is_sound = is_sound && is_pair && index > std::exchange(last, index);
      pairs += is_pair ? 1 : 0;
      has_value = has_value || word.substr(0, word.find('.')).size() != 2 || !isdigit(word[0]);
    }
  }
};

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

// A table's cells may be scores or ratios, such as 4:3. Those would not rise along every row.
std::optional<LibsvmDialect> LibsvmDialect::of_export(std::string_view start) {
  constexpr std::size_t kMostTitleLines = 8;
  constexpr std::size_t kSampledLines = 100;
  constexpr std::size_t kTellingPairs = 3;
  LibsvmDialect dialect;
  bool has_begun = false;
  bool is_certain = false;
  std::string_view rest = start;
  for (std::size_t i = 0; i < kSampledLines && !rest.empty(); ++i) {
    const std::string_view line = pop_line(rest);
    const ExportedRow row(line);
    if (!row.is_sound) {
      if (has_begun || row.pairs > 0 || i >= kMostTitleLines) return std::nullopt;
      dialect.title = start.substr(0, start.size() - rest.size());
      continue;
    }
    has_begun = has_begun || row.pairs > 0;
    is_certain = is_certain || (row.pairs >= kTellingPairs && row.has_value);
    dialect.has_cells = dialect.has_cells || line.find_first_of(kCellMarks) < line.find('#');
  }
  return is_certain ? std::optional(dialect) : std::nullopt;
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
