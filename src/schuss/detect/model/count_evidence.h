// What a flow's host counts add to its score.
//
// Hosts are busier on one day than on another, and all the flows of a busy host have high counts
// together. So the share of flows that had a count on one day says little of the next, and a count
// is judged by its ratio to two levels of training instead:
//
//     evidence = 1/2 log+(count / busy) + 4 log+(count / ceiling).
//
// The first term ranks a flood above usual traffic even if training had one. The second raises
// alerts, at about three times the ceiling, and grows without bound.
#pragma once

#include <span>
#include <vector>

#include "schuss/detect/model/encoder.h"

namespace schuss::detect {

/// With more, a flow is one of a burst and not just of a busy hour.
inline constexpr float kEvidenceOfBurst = 3;
/// A few flows in a row mean nothing, though training may have had none.
inline constexpr float kLeastHostCount = 10;

struct CountLevels {
  /// For each count, what a tenth of training's flows exceed, and what a hundredth do.
  std::vector<float> busy;
  std::vector<float> ceilings;

  /// `benign` is a sample of `seen` flows.
  static CountLevels fit(const FlowValues& benign, std::uint64_t seen, const FlowSchema& schema);

  std::size_t size() const { return ceilings.size(); }
  float evidence(std::size_t count, float value) const;
  /// That of the count which has most, since they tend to rise together.
  float most_evidence(const float* values) const;
};

}  // namespace schuss::detect
