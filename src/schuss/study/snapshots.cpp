#include "schuss/study/snapshots.h"

#include <algorithm>

namespace schuss::study {
namespace {

std::size_t room_for_snapshots(std::size_t weights) {
  constexpr std::size_t kMostWeights = (64 << 20) / sizeof(float);
  return std::max<std::size_t>(kMostWeights / std::max<std::size_t>(weights, 1), 3);
}

std::uint64_t usual_gap(std::uint64_t last, const Progress& progress) {
  return std::min(last / 8, progress.planned_samples / 100);
}

}  // namespace

void Snapshots::start_from(std::span<const float> weights) {
  capacity_ = room_for_snapshots(weights.size());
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
  const std::uint64_t gap = stretch_ * usual_gap(last, progress);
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

SnapshotsBetween::SnapshotsBetween(std::uint64_t after, std::uint64_t before, std::size_t weights)
    : after_(after),
      before_(before),
      least_gap_(divide_up(before - after, room_for_snapshots(weights) + 1)) {}

bool SnapshotsBetween::is_due(const Progress& progress) {
  if (progress.samples_seen <= seen_) snapshots_.clear();  // The run has started again.
  seen_ = progress.samples_seen;
  const std::uint64_t last = snapshots_.empty() ? after_ : snapshots_.back().progress.samples_seen;
  if (seen_ >= before_ || seen_ <= last || seen_ < last + usual_gap(last, progress)) return false;
  const bool fits = seen_ >= last + least_gap_;
  were_thinned_ |= !fits;
  return fits;
}

void SnapshotsBetween::look(const Progress& progress, std::span<const float> weights) {
  snapshots_.push_back({progress, Buffer<float>(weights)});
}

}  // namespace schuss::study
