// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013). The objective's dual form
// makes each step, and has the L2 penalty in it, so what is left is SGD without a penalty.
#pragma once

#include <memory>

#include "schuss/optim/sparse_objective.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// Throws UsageError if the objective has no dual form, or a penalised weight starts away from
/// zero.
std::unique_ptr<Stepper> make_sdca(const SparseObjective& objective, std::span<const float> start,
                                   const Plan& plan, ThreadPool& pool);

}  // namespace schuss
