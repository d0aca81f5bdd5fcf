// SGD whose step costs only the weights that a batch touches, with L2, and with L1 or averaging.
//
// The stored values v are not the weights. With a few scalars,
//
//     w = scale * shrink(v, threshold)       mean = mean_scale * (A + mean_share * v)
//
// where shrink moves v towards zero by the threshold, and stops there. L2 lowers `scale`, L1 raises
// `threshold`, and averaging moves the other two (Bottou 2012; Xu 2011).
//
// So L1's pull on a weight at zero is not lost, but is kept against later gradients, as in the
// cumulative penalty of Tsuruoka, Tsujii and Ananiadou (2009). That is what keeps zeros exact under
// the noise of single examples. An eighth of the unused pull is forgotten after each epoch, so that
// a weight can still change its sign late in a run.
//
// With `merge_every`, the i-th row of each batch updates the i-th copy of v and A, and the copies
// are averaged now and then (local SGD; Stich 2019). Merging after every update is a plain batch.
// The copies share the scalars, and nothing else between merges, so each can have a core.
#pragma once

#include <memory>

#include "schuss/optim/sparse_objective.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// The plan may have L1 or averaging, but not both: the mean of shrunk values is not linear in v.
std::unique_ptr<Stepper> make_lazy_stepper(SparseObjective& objective, std::span<const float> start,
                                           const Plan& plan, ThreadPool& pool);

}  // namespace schuss
