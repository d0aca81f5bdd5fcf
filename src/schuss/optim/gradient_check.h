#pragma once

#include <span>
#include <string>

#include "schuss/optim/objective.h"

namespace schuss {

struct GradientCheck {
  /// The largest gap between the two gradients, as a share of the largest entry of either.
  double error = 0;
  std::string worst;  ///< Where that is, with both values.
};

/// Compares an objective's gradient with central differences of its loss, at up to `samples`
/// entries of each tensor. With single-precision losses a right gradient gives under 0.01.
///
/// Each entry gets the best of several step sizes: a long step can straddle a kink, such as a
/// ReLU's, and a short one drowns in rounding.
GradientCheck check_gradient(Objective& objective, std::span<const float> weights,
                             const Batch& batch, std::size_t samples = 20);

}  // namespace schuss
