#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// What is known of the claims to come.
struct Forecast {
  /// The expected final size of an array over its size so far. While that holds, all its claims
  /// fall in one buffer, and finishing it copies nothing.
  double growth = 1;
  std::size_t claimed_bytes = 0;  ///< Appenders add to it.
  /// Huge pages that will soon be claimed. Threads that first write to such a page at the same time
  /// each clear one, so the thread that gets it in this list maps it beforehand.
  std::vector<std::span<std::byte>> pages;

  void map_pages() {
#ifdef MADV_POPULATE_WRITE
    for (const auto page : pages) madvise(page.data(), page.size(), MADV_POPULATE_WRITE);
#endif
    pages.clear();
  }
};

/// Builds an array of unknown length. What was claimed never moves, so threads may fill their
/// claims while another makes the next.
template <class T>
class Appender {
 public:
  /// Room for `count` more values.
  T* claim(std::size_t count, Forecast& forecast) {
    if (parts_.empty() || used_ + count > parts_.back().size()) {
      if (!parts_.empty()) parts_.back().truncate(used_);
      const auto expected =
          static_cast<std::size_t>(static_cast<double>(size_ + count) * forecast.growth);
      const std::size_t more = std::max(expected, size_) - size_;
      parts_.emplace_back(std::max({count, more, std::min(size_, kLargestStep)}));
      used_ = 0;
    }
    size_ += count;
    forecast.claimed_bytes += count * sizeof(T);
    look_ahead(count, forecast);
    return parts_.back().data() + std::exchange(used_, used_ + count);
  }

  std::size_t size() const { return size_; }

  /// Leaves it empty, and ready for use again.
  Buffer<T> finish() && {
    std::vector<Buffer<T>> parts = std::exchange(parts_, {});
    const std::size_t size = std::exchange(size_, 0);
    if (parts.empty()) return {};
    parts.back().truncate(used_);
    if (parts.size() == 1) return std::move(parts.front());
    Buffer<T> whole(size);
    T* out = whole.data();
    for (Buffer<T>& part : parts) {
      out = std::copy(part.begin(), part.end(), out);
      part = {};
    }
    return whole;
  }

 private:
  // Parts are freed as they are joined, so joining takes only this much more than the result.
  static constexpr std::size_t kLargestStep = (std::size_t{1} << 25) / sizeof(T);

  // When a claim enters a huge page, the page after it is due.
  void look_ahead(std::size_t count, Forecast& forecast) {
    constexpr std::size_t kPage = std::size_t{1} << 21;
    if (parts_.back().size() < kLargestStep) return;
    const auto rest = std::as_writable_bytes(std::span(parts_.back()).subspan(used_));
    const std::size_t to_page = -reinterpret_cast<std::uintptr_t>(rest.data()) % kPage;
    if (to_page < count * sizeof(T) && to_page + 2 * kPage <= rest.size()) {
      forecast.pages.push_back(rest.subspan(to_page + kPage, kPage));
    }
  }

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
