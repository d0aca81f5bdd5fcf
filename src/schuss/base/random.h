// Random numbers keyed by seed, purpose and position (Philox; Salmon et al. 2011).
//
// A draw depends on its key alone, so threads need no shared generator, a resumed run needs no
// generator state, and results do not depend on the standard library's distributions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace schuss {

/// Keeps the streams of one seed apart. The values are part of every seeded result: only append.
enum class Purpose : std::uint32_t {
  kInitialWeights,
  kShuffle,
  kDropout,
  kAugmentation,
  kHoldOut,
  kRateSearch,
  kGradientCheck,
  kSampling,
  kSubset,
  kSpoil,
  kGradientNoise,
};

class Random {
 public:
  /// `position` and `part` pick a stream within the purpose, such as an example and a layer.
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t position = 0, std::uint32_t part = 0);

  std::uint32_t bits() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }

  /// Uniform on [0, 1).
  double uniform() { return bits() * 0x1p-32; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// Standard normal.
  double normal();

  /// Uniform on 0 .. n-1, without bias (Lemire 2019).
  std::uint32_t below(std::uint32_t n) {
    std::uint64_t product = std::uint64_t{bits()} * n;
    if (static_cast<std::uint32_t>(product) < n) {
      const std::uint32_t threshold = -n % n;
      while (static_cast<std::uint32_t>(product) < threshold) product = std::uint64_t{bits()} * n;
    }
    return static_cast<std::uint32_t>(product >> 32);
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[below(static_cast<std::uint32_t>(i))]);
    }
  }

 private:
  void refill();

  std::array<std::uint64_t, 2> key_;
  std::array<std::uint64_t, 4> counter_;
  std::array<std::uint32_t, 8> block_{};
  std::size_t used_ = block_.size();
};

}  // namespace schuss
