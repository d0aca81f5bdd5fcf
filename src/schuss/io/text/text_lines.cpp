#include "schuss/io/text/text_lines.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {

Error BadText::located(std::string_view file, std::string_view text, std::size_t line) const {
  return Error("{}, line {}: {}", file, line + kernels::count_line_ends(text.substr(0, offset_)),
               what());
}

std::size_t whole_lines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_end);
}

std::size_t first_line(std::string_view text) { return text.find_first_of("\r\n") + 1; }

std::string_view pop_line(std::string_view& lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  line = line.substr(0, line.find('\r'));
  lines.remove_prefix(line.size());
  lines.remove_prefix(lines.starts_with("\r\n") ? 2 : std::min<std::size_t>(lines.size(), 1));
  return line;
}

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  for (const unsigned char byte : text) {
    if (byte >= 0x80) converted += static_cast<char>(0xc0 | byte >> 6);
    converted += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  return converted;
}

BadText row_too_long(std::size_t offset, std::size_t limit) {
  return {offset, "the row is longer than the limit of {} bytes, or has an unclosed quote",
          with_commas(limit)};
}

}  // namespace schuss
