#pragma once

#include <algorithm>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// Builds an array of unknown length. What was claimed never moves, so threads may fill their
/// claims while another makes the next.
template <class T>
class Appender {
 public:
  /// Room for `count` more values. `growth` is the expected final size over the size with these.
  /// While that holds, all claims fall in one buffer, and `finish` copies nothing.
  T* claim(std::size_t count, double growth) {
    if (parts_.empty() || used_ + count > parts_.back().size()) {
      if (!parts_.empty()) parts_.back().truncate(used_);
      const auto expected = static_cast<std::size_t>(static_cast<double>(size_ + count) * growth);
      const std::size_t more = std::max(expected, size_) - size_;
      parts_.emplace_back(std::max({count, more, std::min(size_, kLargestStep)}));
      used_ = 0;
    }
    size_ += count;
    return parts_.back().data() + std::exchange(used_, used_ + count);
  }

  std::size_t size() const { return size_; }

  Buffer<T> finish() && {
    if (parts_.empty()) return {};
    parts_.back().truncate(used_);
    if (parts_.size() == 1) return std::move(parts_.front());
    Buffer<T> whole(size_);
    T* out = whole.data();
    for (Buffer<T>& part : parts_) {
      out = std::copy(part.begin(), part.end(), out);
      part = {};
    }
    return whole;
  }

 private:
  // Parts are freed as they are joined, so joining takes only this much more than the result.
  static constexpr std::size_t kLargestStep = (std::size_t{1} << 25) / sizeof(T);

  std::vector<Buffer<T>> parts_;
  std::size_t used_ = 0;  ///< Of the last part.
  std::size_t size_ = 0;
};

/// Scratch memory for at least `size` values. What it held is lost if it has to grow.
template <class T>
T* room_for(Buffer<T>& scratch, std::size_t size) {
  if (scratch.size() < size || scratch.empty()) scratch = Buffer<T>(size + size / 4 + 1);
  return scratch.data();
}

}  // namespace schuss
