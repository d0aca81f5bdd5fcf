// A penalty whose strength differs from weight to weight, as conditioning makes it.
#pragma once

#include <memory>
#include <vector>

#include "schuss/optim/update_rule.h"

namespace schuss::estimator {

struct UnevenPenalty {
  /// sum(l2/2 * w^2 + l1 * |w|) over one tensor. `l1` may be empty.
  struct Part {
    std::size_t offset;
    std::vector<float> l2;
    std::vector<float> l1;
  };
  std::vector<Part> parts;
  /// Weights that stay at zero, as under a penalty without bound.
  std::vector<std::size_t> pinned;

  double value(std::span<const float> weights) const;
  /// Adds `scale` times the gradient of the L2 terms, and clears that of the pinned weights.
  void add_gradient(std::span<const float> weights, float scale, std::span<float> target) const;

  /// Plain SGD, with the L1 terms of the first part. Each weight owes what the penalty has not yet
  /// taken from it, so the noise of one step does not lift it off zero (Tsuruoka, Tsujii and
  /// Ananiadou 2009). The penalty must outlive the rule.
  std::unique_ptr<UpdateRule> l1_rule() const;
};

}  // namespace schuss::estimator
