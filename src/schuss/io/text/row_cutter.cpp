#include "schuss/io/text/row_cutter.h"

#include <algorithm>
#include <utility>

namespace schuss {

void RowCutter::cut(TextBlock& block) {
  if (skips_row_) pass_over_row(block);
  if (unfinished_.size() >= kChunkBytes) return cut_long_row(block);
  block.prepend(unfinished_);
  const std::size_t whole = format_.whole_rows(block.view());
  unfinished_ = block.view().substr(whole);
  block.keep(whole);
}

void RowCutter::cut_last(TextBlock& block) {
  if (skips_row_) pass_over_row(block);
  block.prepend(std::exchange(unfinished_, {}));
  next_look_ = 0;
  skips_row_ = false;
  if (block.text.empty() || block.text.back() == '\n') return;
  block.keep(block.text.size() + 1);
  block.text.back() = '\n';
}

// The row grows outside the block. Looking through it only when it has doubled keeps the time
// linear.
void RowCutter::cut_long_row(TextBlock& block) {
  unfinished_ += block.view();
  block.keep(0);
  if (!block.last && unfinished_.size() < next_look_) return;
  const std::size_t whole = format_.whole_rows(unfinished_);
  block.prepend(std::string_view(unfinished_).substr(0, whole));
  unfinished_.erase(0, whole);
  next_look_ = whole == 0 ? std::min(2 * unfinished_.size(), format_.row_bytes) : 0;
  if (whole > 0 || unfinished_.size() <= format_.row_bytes) return;
  block.is_too_long = skips_row_ = true;
  unfinished_.clear();
  next_look_ = 0;
}

// The line's end stays, so that it is counted.
void RowCutter::pass_over_row(TextBlock& block) {
  const std::size_t end = block.view().find_first_of("\r\n");
  skips_row_ = end == std::string_view::npos;
  if (skips_row_) return block.keep(0);
  std::ranges::fill(block.text.first(end), ' ');
}

}  // namespace schuss
