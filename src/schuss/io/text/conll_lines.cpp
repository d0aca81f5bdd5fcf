#include "schuss/io/text/conll_lines.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::conll {
namespace {

// From the start of one cell to the end of a later one.
std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

// Label Studio writes "token -X- _ TAG", with any spaces that the tag's name has. `predict` adds
// another TAG, and perhaps cells of the form TAG/0.123456.
void join_spaced_tags(Cells& cells) {
  std::size_t last = 3;
  for (std::size_t i = last + 1; i < cells.size(); ++i) {
    const std::string_view cell = cells[i];
    if (is_chunk_tag(cells[last]) && !is_chunk_tag(cell) && cell != "O" &&
        !cell.starts_with("O/")) {
      cells[last] = spanning(cells[last], cell);
    } else {
      cells[++last] = cell;
    }
  }
  cells.resize(last + 1);
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  std::size_t end = std::ranges::find_if(text, is_line_end) - text.begin();
  const std::string_view rest = text;
  text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  while (end > 0 && is_gap(rest[end - 1])) --end;
  return rest.substr(0, end);
}

void split_at_gaps(std::string_view line, Cells& cells) {
  cells.clear();
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::size_t first = i;
    while (i < line.size() && !is_gap(line[i])) ++i;
    if (i > first) cells.push_back(line.substr(first, i - first));
  }
  if (cells.size() > 4 && cells[1] == "-X-" && cells[2] == "_" && line.find('\t') == line.npos) {
    join_spaced_tags(cells);
  }
}

void split_at_tabs(std::string_view line, Cells& cells) {
  cells.clear();
  for (std::size_t first = 0; first <= line.size();) {
    const std::size_t end = std::min(line.find('\t', first), line.size());
    std::string_view cell = line.substr(first, end - first);
    while (cell.starts_with(' ')) cell.remove_prefix(1);
    while (cell.ends_with(' ')) cell.remove_suffix(1);
    cells.push_back(cell);
    first = end + 1;
  }
}

void split_line(std::string_view line, std::size_t expected, Cells& cells) {
  const std::size_t tabs = std::ranges::count(line, '\t');
  tabs > 0 && tabs + 1 == expected ? split_at_tabs(line, cells) : split_at_gaps(line, cells);
  // Where only one tag is due, "B-blood type O" is that tag.
  if (expected == 4 && cells.size() > 4 && cells[3].find(' ') != line.npos) {
    cells[3] = spanning(cells[3], cells.back());
    cells.resize(4);
  }
}

bool is_chunk_tag(std::string_view cell) {
  return cell.size() > 2 && cell[1] == '-' && cell.find_first_of("BIESLUM") == 0;
}

bool is_stop(std::string_view word) {
  constexpr std::string_view kStops[] = {".", "?", "!", "。", "？", "！", "؟", "।"};
  return std::ranges::count(kStops, word) > 0;
}

bool starts_document(std::string_view line) {
  constexpr std::string_view kMark = "-DOCSTART-";
  return line.starts_with(kMark) && (line.size() == kMark.size() || is_gap(line[kMark.size()]));
}

bool is_metadata(std::string_view line) {
  if (!line.starts_with('#')) return false;
  if (line.starts_with("# ") && line.find(" = ") != line.npos) return true;
  const std::size_t sign = line.find('=');
  const std::string_view name = trim(line.substr(1, sign - 1));
  return sign != line.npos && !name.empty() && std::ranges::none_of(name, is_gap);
}

bool declares_columns(std::string_view line) {
  return is_metadata(line) && trim(line.substr(1, line.find('=') - 1)) == "global.columns";
}

}  // namespace schuss::conll
