#pragma once

#include <functional>
#include <span>

#include "schuss/optim/sparse_objective.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// Gives a rule each batch's whole gradient, at a cost that follows the weights touched. An
/// objective that is not sparse touches them all.
class BatchCollector {
 public:
  BatchCollector(Objective& objective, const Plan& plan);

  /// Must drain the gradient. `factor` times its values is the batch's mean gradient, clipped.
  using Apply = std::function<void(SparseGradient& gradient, float factor)>;

  /// Calls `apply` after each batch of the block, and returns the sum of the rows' losses.
  double run(const Batch& block, std::span<float> stored, const Apply& apply);

  /// How to read `stored` from now on, if it does not hold the weights themselves.
  void set_reading(bool penalised, kernels::Reading reading) { step_[penalised].reading = reading; }

 private:
  void finish_batch(std::size_t rows, const Apply& apply);

  Objective& objective_;
  SparseObjective* sparse_;
  const Plan& plan_;
  SparseGradient gradient_;
  Sink::Step step_{};
};

/// How many batches of a sparse objective make a block: enough to hide the cost of a call and to
/// prefetch rows, and few enough that the trainer looks up every few milliseconds.
std::size_t sparse_block_batches(const SparseObjective& objective, const Plan& plan);

}  // namespace schuss
