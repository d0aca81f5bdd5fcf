#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss::kinetics {

/// Picks a reaction in proportion to its hazard. Hazards are the leaves of a tree in which each
/// node keeps the running sums of its children. They are summed afresh, so no rounding error builds
/// up.
class HazardTree {
 public:
  explicit HazardTree(std::size_t leaves) {
    for (std::size_t size = leaves, first = 0;; size = divide_up(size, kFan)) {
      levels_.push_back(first);
      first += round_up(size, kFan);
      terms_.resize(first);
      root_size_ = size;
      if (size <= kFan) break;
    }
    sums_.resize(terms_.size());
  }

  double total() const { return total_; }

  /// `reactions` are in rising order.
  template <class Hazard>
  void update(std::span<const std::uint32_t> reactions, const Hazard& hazard) {
    for (const std::uint32_t r : reactions) terms_[r] = hazard(r);
    for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
      std::size_t done = terms_.size();
      for (const std::uint32_t r : reactions) {
        const std::size_t node = r >> (kFanBits * (level + 1));
        if (std::exchange(done, node) == node) continue;
        terms_[levels_[level + 1] + node] = sum(levels_[level] + node * kFan, kFan);
      }
    }
    total_ = sum(levels_.back(), root_size_);
  }

  /// `share` is below 1, and the total above 0.
  std::size_t pick(double share) const {
    double mark = share * total_;
    std::size_t node = descend(levels_.back(), root_size_, mark);
    for (std::size_t level = levels_.size() - 1; level-- > 0;) {
      const std::size_t above = levels_[level + 1] + node;
      mark = std::min(mark - sums_[above], terms_[above] * (1 - 0x1p-52));
      node = node * kFan + descend(levels_[level] + node * kFan, kFan, mark);
    }
    return node;
  }

 private:
  static constexpr std::size_t kFanBits = 4;
  static constexpr std::size_t kFan = 1 << kFanBits;

  double sum(std::size_t first, std::size_t count) {
    double running = 0;
    for (std::size_t i = first; i < first + count; ++i) {
      sums_[i] = running;
      running += terms_[i];
    }
    return running;
  }

  std::size_t descend(std::size_t first, std::size_t count, double mark) const {
    std::size_t passed = 0;
    for (std::size_t i = 1; i < count; ++i) passed += sums_[first + i] <= mark ? 1 : 0;
    return passed;
  }

  std::vector<std::size_t> levels_;  // Where each starts, from the leaves up.
  std::vector<double> terms_;
  std::vector<double> sums_;  // Of the terms before, within the node.
  std::size_t root_size_ = 0;
  double total_ = 0;
};

}  // namespace schuss::kinetics
