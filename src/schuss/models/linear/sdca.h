// The steps of stochastic dual coordinate ascent (SDCA), for a classifier's loss with L2. It needs
// only a few epochs where rows seldom share a weight, as with words.
//
// At the optimum, w = -sum(g_i x_i) / (l2 n), where g_i is the slope of row i's loss. SDCA keeps
// that form throughout, and remembers each g_i. A visit moves g_i a share of the way to the present
// slope, and the weights with it. So L2 takes back a row's own earlier steps, where SGD would
// shrink all weights alike, and the noise of the steps dies out as the slopes settle.
//
// The slope is taken at the end of the step, so a row of any length cannot overshoot, and the
// learning rate needs no trials.
#pragma once

#include <memory>

#include "schuss/models/linear/loss.h"
#include "schuss/optim/sparse_objective.h"

namespace schuss::linear {

/// See SparseObjective::dual. The share above is the learning rate over `full_rate`. What it emits
/// is a step, and no gradient. The arguments must outlive it.
std::unique_ptr<SparseObjective> make_sdca_objective(const Layout& layout, const Loss& loss,
                                                     const Examples& examples, double full_rate);

struct DualRates {
  double weights;
  double biases;
};

/// The learning rates that suit it, for one copy of the weights.
DualRates dual_rates(const Loss& loss, const Examples& examples, std::span<const RowIndex> rows,
                     double l2);

}  // namespace schuss::linear
