// A classifier's loss and L2, for plain SGD to minimise in a few epochs where rows seldom share a
// weight. It is dual coordinate ascent with damping.
//
// At the optimum, w = -sum(g_i x_i) / (l2 n), where g_i is the slope of row i's loss. This keeps
// that form throughout, and remembers each g_i. A visit moves g_i a share of the way to the present
// slope, and the weights with it. So L2 takes back a row's own earlier steps, where SGD would
// shrink all weights alike, and the noise of the steps dies out as the slopes settle.
//
// The slope is taken at the end of the step, so a row of any length cannot overshoot, and the rate
// needs no trials.
#pragma once

#include <memory>

#include "schuss/models/linear/loss.h"
#include "schuss/optim/sparse_objective.h"

namespace schuss::linear {

/// For a run of SGD on single rows that starts from zero weights and has no penalty of its own. A
/// step's share is its gain over `whole_gain`, which is 1 / (l2 n) times the copies of the weights.
/// What it emits is a step, and no gradient. The arguments must outlive it.
std::unique_ptr<SparseObjective> make_dual_objective(const Layout& layout, const Loss& loss,
                                                     const Examples& examples, double whole_gain);

/// Starts a logistic model's biases at the odds of the classes, which a rare one would take many
/// epochs to reach.
void start_at_odds(const Loss& loss, const Examples& examples, std::span<const RowIndex> rows,
                   std::span<float> biases);

struct DualGains {
  double weights;
  double biases;
};

/// Those that suit it, for one copy of the weights.
DualGains dual_gains(const Loss& loss, const Examples& examples, std::span<const RowIndex> rows,
                     double l2);

}  // namespace schuss::linear
