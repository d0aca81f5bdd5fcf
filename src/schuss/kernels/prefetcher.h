#pragma once

#include <cstddef>

#include "schuss/base/buffer.h"

namespace schuss::kernels {

/// Fetches a part of a matrix into the cache, a few lines at each of `steps` steps.
/// The hardware does not foresee short runs that lie far apart.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const float* first, std::size_t stride, std::size_t lines, std::size_t length,
             std::size_t steps, bool to_write = false)
      : next_(first),
        stride_(stride),
        lines_(lines),
        length_(length),
        lines_in_step_(divide_up(lines, steps)),
        to_write_(to_write) {}

  [[gnu::always_inline]] void step() {
    for (std::size_t i = 0; i < lines_in_step_ && lines_ > 0; ++i, --lines_, next_ += stride_) {
      for (std::size_t at = 0; at < length_; at += kAlignedFloats) fetch(next_ + at);
      fetch(next_ + length_ - 1);
    }
  }

 private:
  // A line that another core has read must also be taken from that core.
  [[gnu::always_inline]] void fetch(const float* address) const {
#if defined(__x86_64__)
    if (to_write_) {
      asm volatile("prefetchw (%0)" : : "r"(address));
      return;
    }
#endif
    __builtin_prefetch(address, 0, 2);
  }

  const float* next_ = nullptr;
  std::size_t stride_ = 0;
  std::size_t lines_ = 0;
  std::size_t length_ = 0;
  std::size_t lines_in_step_ = 0;
  [[maybe_unused]] bool to_write_ = false;
};

}  // namespace schuss::kernels
