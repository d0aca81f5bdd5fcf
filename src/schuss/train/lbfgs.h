// L-BFGS on all the rows (Liu and Nocedal 1989), to finish a descent that SGD cannot.
//
// The line search looks for the weak Wolfe conditions, which also suits a loss with kinks, such as
// the hinge (Lewis and Overton 2013). Under L1 a step stays in one orthant, so zeros are exact
// (Andrew and Gao 2007).
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "schuss/train/trainer.h"

namespace schuss {

struct LbfgsOptions {
  /// Multiplies `values` by a rough inverse of the Hessian of those weights that are `free`. The
  /// other values are 0, and must stay so. Without it, that inverse is the identity.
  std::function<void(std::span<double> values, const std::vector<bool>& free)> precondition;
  /// The run has converged after three steps in a row that each lower the objective by less than
  /// `absolute_tolerance + relative_tolerance * objective`.
  double absolute_tolerance = 0;
  double relative_tolerance = 0;
  double longest_step = std::numeric_limits<double>::infinity();  ///< In any one weight.
  std::uint64_t most_steps = 200;
  std::function<bool(const Progress&)> on_progress;  ///< As for Observers.
};

/// Like `minimize`, whose loop it runs. Of `method` it takes only the penalty. The summary's
/// `samples_seen` counts the line searches too.
TrainerSummary minimize_by_lbfgs(Objective& objective, std::span<float> weights,
                                 std::span<const RowIndex> rows, const TrainerOptions& method,
                                 const LbfgsOptions& options, ThreadPool& pool,
                                 Feed* feed = nullptr);

}  // namespace schuss
