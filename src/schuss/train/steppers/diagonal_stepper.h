// Rules with a rate for each weight, at a cost that follows the weights touched.
//
// No scalar can stand for a decay that differs from weight to weight. So the penalty waits, and is
// applied in one sweep every `skip` updates, spaced so that sweeps are a sixteenth of the work
// (Bordes, Bottou and Gallinari 2009).
#pragma once

#include <memory>

#include "schuss/base/thread_pool.h"
#include "schuss/optim/sparse_objective.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// s += g^2, then w -= rate * g / (sqrt(s) + 1e-10), with g from the loss alone.
std::unique_ptr<Stepper> make_lazy_adagrad(SparseObjective& objective, std::span<const float> start,
                                           const Plan& plan, ThreadPool& pool);

/// w -= rate * B * g, with B starting at 1. A sweep moves the weights from v to w, which gives each
/// a secant r = l2 + (g(w) - g(v)) / (w - v), kept between l2 and 100 l2, and then
/// B /= 1 + skip * rate * B * r. This is the corrected SGD-QN of Bordes et al. (2010). Without L2,
/// 1 / (rate * updates in an epoch) takes its place in the bounds. It suits any objective.
std::unique_ptr<Stepper> make_sgd_qn(Objective& objective, std::span<const float> start,
                                     const Plan& plan, ThreadPool& pool);

}  // namespace schuss
