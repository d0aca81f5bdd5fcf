#include "schuss/study/snapshots.h"

#include <algorithm>

namespace schuss::study {

void Snapshots::start_from(std::span<const float> weights) {
  constexpr std::size_t kMostBytes = 64 << 20;
  capacity_ = std::max<std::size_t>(kMostBytes / std::max<std::size_t>(weights.size_bytes(), 1), 3);
  snapshots_.push_back({{}, Buffer<float>(weights)});
}

void Snapshots::end_with(const Progress& progress, std::span<const float> weights) {
  if (snapshots_.back().progress.updates == progress.updates) snapshots_.pop_back();
  snapshots_.push_back({progress, Buffer<float>(weights)});
}

bool Snapshots::is_due(const Progress& progress) {
  if (progress.samples_seen <= snapshots_.back().progress.samples_seen) {
    snapshots_.resize(1);  // The run has started again at a lower rate.
    stretch_ = 1;
  }
  const std::uint64_t last = snapshots_.back().progress.samples_seen;
  const std::uint64_t gap = stretch_ * std::min(last / 8, progress.planned_samples / 100);
  if (progress.samples_seen < last + gap) return false;
  if (thrifty_ && 20 * seconds_ > progress.seconds) return false;
  since_due_ = {};
  return true;
}

void Snapshots::look(const Progress& progress, std::span<const float> weights) {
  if (snapshots_.size() >= capacity_) {
    for (std::size_t i = 1; 2 * i < snapshots_.size(); ++i) {
      snapshots_[i] = std::move(snapshots_[2 * i]);
    }
    snapshots_.resize(divide_up(snapshots_.size(), 2));
    stretch_ = std::min<std::uint64_t>(2 * stretch_, 16);
  }
  snapshots_.push_back({progress, Buffer<float>(weights)});
  seconds_ += since_due_.seconds();
}

}  // namespace schuss::study
