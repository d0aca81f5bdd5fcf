// Says when traffic is no longer like that of training. It changes no score and no threshold, since
// a detector that adapted by itself would come to accept an attack that persists.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "schuss/detect/model/scorer.h"

namespace schuss::detect {

/// Counts of flows, leaving out those that are put down to a known attack or a busy host.
struct TrafficTally {
  std::uint64_t flows = 0;
  std::uint64_t alerts = 0;
  std::vector<std::uint64_t> by_cluster;

  explicit TrafficTally(const Detector& detector) : by_cluster(detector.mixture.components) {}

  void add(const Verdict& verdict, bool is_alert) {
    if (verdict.score - verdict.surprise > kEvidenceOfBurst) return;
    ++flows;
    alerts += is_alert;
    ++by_cluster[verdict.cluster];
  }
  void clear();
};

/// Judges stretches of flows that double in length up to a limit, so it speaks soon and then on
/// more evidence. It tells of each change once, until a stretch has been without it.
class DriftWatch {
 public:
  using Notify = std::function<void(const std::string&)>;

  /// The detector must outlive it.
  DriftWatch(const Detector& detector, Notify notify);

  void add(const TrafficTally& tally);
  /// Judges the last stretch, if it is long enough.
  void finish();

 private:
  void judge();
  bool has_too_many_alerts() const;
  std::optional<std::size_t> grown_cluster() const;

  const Detector& detector_;
  Notify notify_;
  TrafficTally stretch_;
  std::uint64_t length_;
  bool told_of_alerts_ = false;
  bool told_of_growth_ = false;
};

}  // namespace schuss::detect
