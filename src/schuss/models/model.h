// What a family of models provides, to be trained, evaluated and stored like any other.
#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/optim/objective.h"
#include "schuss/train/options.h"

namespace schuss {

/// A row of a walk, which goes from one example to another by changing a few features at a time.
struct WalkStep {
  /// It differs from the row before in these features alone. They are none where a walk starts.
  std::uint32_t first = 0;
  std::uint32_t end = 0;

  bool starts() const { return first == end; }
};

/// Applies a model with fixed weights. Making one may take work that later calls then share.
class Scorer {
 public:
  virtual ~Scorer() = default;
  /// Fills `scores` as [row][output].
  virtual void score(const Examples& examples, std::span<const RowIndex> rows,
                     std::span<float> scores, ThreadPool& pool) = 0;
  /// The same within rounding, for rows that make up walks. Rows past the last step are
  /// padding, whose scores are not wanted.
  virtual void score_walks(const Examples& examples, std::span<const RowIndex> rows,
                           std::span<const WalkStep> /*steps*/, std::span<float> scores,
                           ThreadPool& pool) {
    score(examples, rows, scores, pool);
  }
};

/// Training rows that a part of a model did not learn from, and that part.
struct HeldOutPart {
  std::vector<RowIndex> rows;
  std::unique_ptr<Scorer> scorer;
};

/// An architecture and its loss, sized for some data. The weights are kept apart from it.
class Model {
 public:
  virtual ~Model() = default;

  /// The text from which make_model builds this model again. Model files store it.
  virtual std::string spec() const = 0;
  virtual const Layout& layout() const = 0;
  /// Scores for each row: one for each class, or a regression's predictions.
  virtual std::size_t outputs() const = 0;

  /// Sets the starting weights, which come zeroed.
  virtual void initialize(std::span<float> weights, const Examples& examples,
                          std::span<const RowIndex> rows, std::uint64_t seed,
                          ThreadPool& pool) const = 0;

  /// The training loss on `examples`. The model, the examples and the pool must outlive it.
  virtual std::unique_ptr<Objective> objective(const Examples& examples,
                                               ThreadPool& pool) const = 0;

  /// A training loss above this means divergence, though it is finite.
  virtual double loss_ceiling(double /*first_loss*/, double /*heaviest_row*/) const {
    return std::numeric_limits<double>::infinity();
  }

  /// May mend the weights that a run has ended on.
  virtual void finish(std::span<float> /*weights*/, const Examples& /*examples*/,
                      std::span<const RowIndex> /*rows*/, ThreadPool& /*pool*/) const {}

  /// The model and the weights must outlive it.
  virtual std::unique_ptr<Scorer> scorer(std::span<const float> weights) const = 0;

  /// For a model whose parts each held out some of the `rows` that it was trained on. No row is in
  /// two parts.
  virtual std::vector<HeldOutPart> held_out_parts(std::span<const float> /*weights*/,
                                                  const Examples& /*examples*/,
                                                  std::span<const RowIndex> /*rows*/,
                                                  ThreadPool& /*pool*/) const {
    return {};
  }

  /// One row's loss from its scores, without its weight or anything that only training adds.
  virtual double loss(std::span<const float> scores, const Examples& examples,
                      RowIndex row) const = 0;

  /// Turns one row's class scores into probabilities. Returns false if the model has none.
  virtual bool to_probabilities(std::span<float> scores) const = 0;

  /// For a model that has weights for only some pairs of a feature and a class: which those are.
  /// Model files store it, and Family::make gets it back.
  virtual std::span<const std::uint32_t> support() const { return {}; }

  /// Whether the loss is convex in the weights, so that all runs aim at the same ones.
  virtual bool is_convex() const { return false; }
};

}  // namespace schuss
