// An objective whose examples each touch few of its weights: a linear model, or a CRF.
//
// It writes its mathematics once, in `visit`. From that come batch gradients, the loss alone, and
// every optimizer, at a cost that follows the weights touched wherever the rule allows.
#pragma once

#include <memory>

#include "schuss/optim/objective.h"
#include "schuss/optim/sink.h"

namespace schuss {

class SparseObjective : public Objective {
 public:
  /// Takes the rows in order. For each it reads scores from the sink, then emits the gradient of
  /// that row's own loss (times the row's weight, and not divided by any count), and then calls
  /// sink.finish_example(). Returns the sum of the losses.
  virtual double visit(const Batch& rows, Sink& sink) = 0;

  /// About how many weights one example's gradient touches. Rules with a rate for each weight space
  /// their sweeps of the penalty by it, so it must not depend on how the data is stored.
  virtual double weights_per_example() const = 0;

  /// Another objective like this one, which may visit rows at the same time as it. Without one, the
  /// copies of --merge-every take turns on one thread, to the same result.
  virtual std::unique_ptr<SparseObjective> twin() const { return nullptr; }

  /// How many times the usual share of a trial's best rate it can take over a whole run.
  virtual double rate_tolerance() const { return 1; }

  /// The steps of SDCA for this loss with L2, or null if it has none. `full_rate` is the learning
  /// rate at which a step replaces a row's dual variables outright: 1 / (l2 n) for each copy of the
  /// weights.
  virtual std::unique_ptr<SparseObjective> dual(double /*full_rate*/) const { return nullptr; }

  double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                      std::span<float> target) override;
  double loss(std::span<const float> weights, const Batch& batch) override;
};

}  // namespace schuss
