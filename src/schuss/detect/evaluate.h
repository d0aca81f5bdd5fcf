// How well a detector does on labelled flows.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schuss/detect/logs/flow_stream.h"
#include "schuss/detect/model/scorer.h"

namespace schuss::detect {

/// Calls `take` with each block and the verdicts on its flows, in order.
FlowTotals judge_flows(const Detector& detector, const FlowSource& source, ThreadPool& pool,
                       const std::function<void(const FlowBlock&, std::span<const Verdict>)>& take);

struct Tally {
  std::string name;
  bool seen = false;  ///< In training.
  std::uint64_t flows = 0;
  std::uint64_t alerts = 0;
  std::uint64_t named = 0;  ///< Alerts that gave the right kind, which is "unknown" if unseen.

  std::optional<double> alert_rate() const;
};

struct RocPoint {
  double false_alarm_rate;
  double detection_rate;
};

struct Evaluation {
  std::string source;
  Threshold threshold;
  Tally benign;
  std::vector<Tally> attacks;  ///< The seen kinds and then the others, each by falling flows.
  std::optional<double> auc;
  /// For all attacks, the seen ones and the unseen ones. Empty where there are none.
  std::vector<RocPoint> roc;
  std::vector<RocPoint> seen_roc;
  std::vector<RocPoint> unseen_roc;

  /// Of all attacks, or of those that are or are not `seen`.
  Tally total(std::optional<bool> seen = {}) const;
  std::uint64_t rows() const { return benign.flows + total().flows; }
  double accuracy() const;
};

Evaluation evaluate(const Detector& detector, const FlowSource& source, ThreadPool& pool);

}  // namespace schuss::detect
