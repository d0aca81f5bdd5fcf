// Lines of text, and faults in them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "schuss/base/error.h"

namespace schuss {

/// A fault at an offset into a block. Whoever cut the block knows the file and the line.
class BadText : public Error {
 public:
  template <class... Args>
  BadText(std::size_t offset, fmt::format_string<Args...> message, Args&&... args)
      : Error(message, std::forward<Args>(args)...), offset_(offset) {}

  /// With its place, for a block `text` that starts on that `line` of `file`.
  Error located(std::string_view file, std::string_view text, std::size_t line) const;
  std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

/// For a row at `offset` that is longer than `limit`.
BadText row_too_long(std::size_t offset, std::size_t limit);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// The length of the lines that have surely ended. A final CR may yet turn out to start a CRLF.
std::size_t whole_lines(std::string_view text);
/// The length of the first line with one character of its end, or 0 if it has none.
std::size_t first_line(std::string_view text);

/// `text` if it is UTF-8, and otherwise what it says in Latin-1.
std::string as_utf8(std::string_view text);

/// Takes the first of `lines` off them, and returns it without its end.
std::string_view pop_line(std::string_view& lines);

}  // namespace schuss
