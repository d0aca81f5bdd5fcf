#include "schuss/io/text/text_sample.h"

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {

using kernels::kTextMargin;

TextSample::TextSample(Input& input) {
  constexpr std::size_t kLines = 32;
  constexpr std::size_t kLeastBytes = std::size_t{1} << 17;
  std::string_view start;
  for (std::size_t size = kLeastBytes; size <= 2 * limits::kRowBytes; size *= 4) {
    start = input.peek(size);
    whole_file_ = start.size() < size;
    if (std::ranges::count(start.substr(0, 256), '\0') > 1) {
      throw Error(
          "{} is not UTF-8 text or another format that schuss reads; for UTF-16, give "
          "--encoding utf-16",
          input.name());
    }
    if (whole_file_ || kernels::count_line_ends(start) >= kLines) break;
  }
  if (constexpr std::string_view kMark = "\xef\xbb\xbf"; start.starts_with(kMark)) {
    offset_ = kMark.size();
    start.remove_prefix(offset_);
  }
  if (!whole_file_) start = start.substr(0, whole_lines(start));
  if (!whole_file_ && start.empty()) {
    throw Error("{}, line 1: the row is longer than the limit of {} bytes", input.name(),
                with_commas(limits::kRowBytes));
  }
  padded_ = TextSample(start).padded_;
}

TextSample::TextSample(std::string_view lines) : whole_file_(true) {
  padded_.assign(kTextMargin, ' ').append(lines).append("\n").append(kTextMargin, ' ');
}

std::string_view TextSample::text() const {
  return std::string_view(padded_).substr(kTextMargin, padded_.size() - 2 * kTextMargin);
}

}  // namespace schuss
