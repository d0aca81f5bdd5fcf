// Clusters of the training flows in words, so that an analyst can check what was taken as normal.
#pragma once

#include <string>
#include <vector>

#include "schuss/detect/detector.h"

namespace schuss::detect {

struct FlowGroup {
  double share = 0;  ///< Of the benign flows of training.
  /// The fields that set it apart from other flows, each with its usual value in the group.
  std::vector<std::pair<std::string, std::string>> traits;

  /// As in "proto icmp, orig_bytes 8".
  std::string description() const;
};

/// The mixture must have its components' shares.
FlowGroup group_of(const Detector& detector, std::size_t component);
/// The small groups that lie far from most flows, the largest and farthest first. Clusters that
/// stand out in the same way are one group.
std::vector<FlowGroup> rare_groups(const Detector& detector);

}  // namespace schuss::detect
