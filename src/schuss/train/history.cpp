#include "schuss/train/history.h"

#include <algorithm>

#include "schuss/base/buffer.h"

namespace schuss {
namespace {

constexpr std::uint64_t kEvenPoints = 400;
constexpr std::uint64_t kLeastEvenGap = 400;
constexpr std::size_t kMostPoints = 1400;  // The even ones, and steps of 5% up to 2^64.

}  // namespace

History::History(std::uint64_t planned_samples)
    : widest_gap_(std::max(divide_up(planned_samples, kEvenPoints), kLeastEvenGap)),
      points_(kMostPoints + 1) {}

std::uint64_t History::next_point() const {
  return closed_samples() + std::min(closed_samples() / 20 + 1, widest_gap_);
}

void History::record(const HistoryPoint& block) {
  HistoryPoint& open = points_[count_];
  const std::uint64_t earlier = std::max(open.samples_seen, closed_samples()) - closed_samples();
  const std::uint64_t all = block.samples_seen - closed_samples();
  const double earlier_sum = open.loss * static_cast<double>(earlier);
  open = block;
  open.loss = (earlier_sum + block.loss * static_cast<double>(all - earlier)) / all;
  if (block.samples_seen >= next_point() && count_ < kMostPoints) ++count_;
}

std::vector<HistoryPoint> History::points() const {
  const bool has_open = points_[count_].samples_seen > 0;
  return {points_.begin(), points_.begin() + count_ + (has_open ? 1 : 0)};
}

void History::list_state(State& state) {
  state.add("history", points_);
  state.add_number("history_points", count_);
}

}  // namespace schuss
