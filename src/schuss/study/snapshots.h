// Copies of the weights along a run. Evaluating them afterwards leaves the run's caches and clock
// alone, and by then it is known how much evaluation the run is worth.
#pragma once

#include <vector>

#include "schuss/base/stopwatch.h"
#include "schuss/train/trainer.h"

namespace schuss::study {

struct Snapshot {
  Progress progress;
  Buffer<float> weights;
};

/// Snapshots are an eighth of the run so far apart, and at most a hundredth of all of it. They are
/// fewer where they would take more than 64 MB.
class Snapshots final : public WeightWatcher {
 public:
  /// `thrifty` ones keep to a twentieth of the training time, so they depend on the clock.
  explicit Snapshots(bool thrifty) : thrifty_(thrifty) {}

  /// The first snapshot.
  void start_from(std::span<const float> weights);
  /// The last, which replaces any other of that moment.
  void end_with(const Progress& progress, std::span<const float> weights);

  bool is_due(const Progress& progress) override;
  void look(const Progress& progress, std::span<const float> weights) override;

  const std::vector<Snapshot>& all() const { return snapshots_; }
  bool were_thinned() const { return stretch_ > 1; }
  /// Spent on taking them.
  double seconds() const { return seconds_; }

 private:
  bool thrifty_;
  std::vector<Snapshot> snapshots_;
  std::size_t capacity_ = 0;
  std::uint64_t stretch_ = 1;  // Of the gaps, after thinning.
  Stopwatch since_due_;
  double seconds_ = 0;
};

/// Snapshots strictly between two counts of examples seen. They are as close as those above or, if
/// that would take more than 64 MB, evenly spread.
class SnapshotsBetween final : public WeightWatcher {
 public:
  SnapshotsBetween(std::uint64_t after, std::uint64_t before, std::size_t weights);

  bool is_due(const Progress& progress) override;
  void look(const Progress& progress, std::span<const float> weights) override;

  const std::vector<Snapshot>& all() const { return snapshots_; }
  bool were_thinned() const { return were_thinned_; }

 private:
  std::uint64_t after_;
  std::uint64_t before_;
  std::uint64_t least_gap_;
  std::uint64_t seen_ = 0;
  std::vector<Snapshot> snapshots_;
  bool were_thinned_ = false;
};

}  // namespace schuss::study
