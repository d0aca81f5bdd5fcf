// Calibrates the quantiles of a linear model or a network on rare features, such as words. Those
// let it fit the noise of its training rows, so its intervals are too narrow for new ones.
//
// Each quantile's bias moves by that quantile of its misses on rows that were not learnt, as in
// conformalised quantile regression. An ensemble calibrates itself.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "schuss/models/regression_head.h"

namespace schuss {

class QuantileCalibration {
 public:
  static bool suits(const Problem& problem, const Model& model, const Examples& examples);

  /// The model must outlive it.
  QuantileCalibration(const Problem& problem, const Model& model, ThreadPool& pool);

  /// Notes the misses on rows that `weights` did not learn from.
  void measure(std::span<const float> weights, const Examples& examples,
               std::span<const RowIndex> rows);

  /// Trains the model anew on some rows, and returns its weights, or none if it could not.
  using Refit = std::function<Buffer<float>(std::span<const RowIndex>)>;

  /// Measures on one fold after another, until it has enough rows or a refit fails.
  void measure_on_folds(const Examples& examples, std::span<const RowIndex> rows,
                        const Refit& refit);

  void shift_biases(std::span<float> weights) const;

 private:
  const Model& model_;
  ThreadPool& pool_;
  RegressionHead head_;
  std::vector<std::vector<std::pair<float, float>>> misses_;  // With their weights, for each score.
};

}  // namespace schuss
