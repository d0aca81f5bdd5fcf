// The contract between a model and the trainer, which minimises
//
//     f(w) = mean over rows i of loss_i(w)  +  penalty(w).
//
// An objective knows its parameters and its loss. It does not know the penalty, the learning rate,
// the epoch or any file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "schuss/data/features.h"
#include "schuss/optim/layout.h"
#include "schuss/optim/state.h"

namespace schuss {

struct Batch {
  std::span<const RowIndex> rows;
  /// Random draws, such as dropout's, are keyed by the run's seed and by `position_of(i)` for the
  /// batch's i-th row. The position counts the examples seen before this batch.
  std::uint64_t seed = 0;
  std::uint64_t position = 0;

  /// Where ranks share a batch, this one has every `stride`-th row. Statistics of the whole batch
  /// come from `sum_over_ranks`, which all must then call alike, on the trainer's thread.
  std::uint64_t stride = 1;
  const std::function<void(std::span<double>)>* sum_over_ranks = nullptr;

  std::uint64_t position_of(std::size_t i) const { return position + i * stride; }

  /// Up to `count` rows from the `first`.
  Batch part(std::size_t first, std::size_t count) const {
    return {rows.subspan(first, std::min(count, rows.size() - first)), seed, position_of(first),
            stride};
  }
};

/// What an objective can say of its second derivatives.
enum class Curvature { kNone, kDiagonal, kFull };

/// Two methods are required, and the rest have defaults.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual const Layout& layout() const = 0;

  /// Adds `scale` times the batch's mean gradient to `target`, and returns its mean loss.
  /// Both vectors follow layout(), and are the memory of Buffers.
  virtual double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                              std::span<float> target) = 0;

  /// The batch's mean loss. By default it computes a gradient too, and drops it.
  virtual double loss(std::span<const float> weights, const Batch& batch);

  virtual Curvature curvature() const { return Curvature::kNone; }

  /// Adds the batch's mean Hessian, or a positive semi-definite stand-in, to `target`. It is called
  /// right after add_gradient, on the same weights and batch. With kDiagonal, `target` follows
  /// layout(). With kFull it is a square of that size, in which only [i][j] with j >= i counts.
  virtual void add_curvature(std::span<const float> /*weights*/, const Batch& /*batch*/,
                             std::span<double> /*target*/) {}

  /// The objective's own stop test, made after each epoch.
  virtual bool converged(std::span<const float> /*weights*/) { return false; }

  /// Lists whatever the objective carries from step to step, such as a Markov chain.
  virtual void list_state(State& /*state*/) {}
};

/// An objective that also writes to the weights, as a network does.
class InPlaceObjective : public Objective {
 public:
  /// Whether `target` may be the weights themselves, for a batch of this size. Plain SGD then needs
  /// no gradient buffer, which at small batches is most of a step's memory traffic.
  virtual bool can_update_in_place(std::size_t batch_rows) const = 0;

  /// Follows each update. This is the time to write tensors whose role is kStatistic.
  virtual void finish_step(std::span<float> weights) = 0;
};

}  // namespace schuss
