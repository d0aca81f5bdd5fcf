#include "schuss/io/text/text_sample.h"

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {

using kernels::kTextMargin;

void decode_text(Input& input, const std::optional<std::string>& encoding) {
  if (encoding) {
    input.decode(*encoding);
  } else if (const std::string_view start = input.peek_ready(2);
             start == "\xff\xfe" || start == "\xfe\xff") {
    input.decode("utf-16");
  }
}

Error not_text(const std::string& file) {
  return Error(
      "{} is not UTF-8 text or another format that schuss reads; for UTF-16, give --encoding "
      "utf-16",
      file);
}

TextSample::TextSample(Input& input) {
  constexpr std::size_t kLines = 32;
  std::string_view start;
  for (std::size_t size = std::size_t{1} << 17;;) {
    start = input.peek(size);
    whole_file_ = start.size() < size;
    if (std::ranges::count(start.substr(0, 256), '\0') > 1) throw not_text(input.name());
    if (whole_file_) break;
    const std::size_t whole = whole_lines(start);
    // It looks no further than it takes to see that a row is too long.
    const std::size_t longest = whole + limits::kRowBytes + 2;
    if (size >= longest)
      throw row_too_long(whole, limits::kRowBytes).located(input.name(), start, 1);
    if (whole >= limits::kRowBytes / 2 || kernels::count_line_ends(start) >= kLines) {
      start = start.substr(0, whole);
      break;
    }
    size = std::min(4 * size, longest);
  }
  offset_ = start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  padded_ = TextSample(start.substr(offset_)).padded_;
}

TextSample::TextSample(std::string_view lines) : whole_file_(true) {
  padded_.reserve(lines.size() + 1 + 2 * kTextMargin);
  padded_.append(kTextMargin, ' ').append(lines).append("\n").append(kTextMargin, ' ');
}

std::string_view TextSample::text() const {
  return std::string_view(padded_).substr(kTextMargin, padded_.size() - 2 * kTextMargin);
}

}  // namespace schuss
