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

}  // namespace schuss::study
