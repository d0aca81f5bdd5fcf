#pragma once

#include <cstdint>

#include "schuss/base/buffer.h"
#include "schuss/base/prefetch.h"

namespace schuss {

/// Zero-initialised values that take memory only around those that are written. It suits a large
/// hash table, whose few first keys would touch every page of a Buffer. Values never move, and each
/// even one has the next beside it.
template <class T>
class LazyArray {
 public:
  explicit LazyArray(std::size_t size)
      : starts_(divide_up(size, kRun)), values_((starts_.size() + 1) * kRun) {}

  const T& operator[](std::size_t i) const { return values_[starts_[i / kRun] + i % kRun]; }
  T& operator[](std::size_t i) {
    std::uint32_t& start = starts_[i / kRun];
    if (start == 0) start = last_start_ += kRun;
    return values_[start + i % kRun];
  }

  void prefetch(std::size_t i) const { prefetch_line(&(*this)[i]); }

 private:
  static constexpr std::uint32_t kRun = 16;

  Buffer<std::uint32_t> starts_;  // Of each run in `values_`, whose first run stays zero.
  Buffer<T> values_;
  std::uint32_t last_start_ = 0;
};

}  // namespace schuss
