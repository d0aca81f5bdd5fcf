// Splits each prediction into a baseline and a contribution from each input column.
//
// The contributions are Shapley values against the model's Background (Strumbelj and Kononenko
// 2010). A walk starts at a background row and puts in the row's own columns one by one, in a
// random order; each column is credited with the change that it makes. Every walk ends at the row,
// so any number of them add up to its prediction. All rows take the same walks, so an explanation
// does not depend on the other rows, and like rows get like ones.
//
// The walks may start from only a few of the background's rows. So each column's mean contribution
// to all of those, which would be 0 with endless walks, is moved into the baseline. A model that is
// a sum over its columns is then explained exactly, and only interactions are sampled. A linear
// model needs no walks.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

struct ExplainOptions {
  std::optional<std::uint64_t> permutations;  ///< The walks for each row.
};

Option permutations_option(ExplainOptions& options);

/// One row's. Those of the columns that are not listed are 0.
struct Contributions {
  std::vector<std::uint32_t> columns;  ///< Rising, as Preprocessor::column counts them.
  std::vector<double> values;          ///< [column][output]
};

/// Throws UsageError unless the model predicts a class or a number from columns.
void require_explainable(const TrainedModel& trained);

/// The data without its labels and weights, which explanations have no use for.
Dataset without_answers(Dataset data);

class Explainer {
 public:
  /// For the rows of `examples`. It and `trained` and `pool` must outlive the explainer. A model
  /// without a background gets one from the examples, and `notices` says so.
  Explainer(const TrainedModel& trained, const Examples& examples, const ExplainOptions& options,
            ThreadPool& pool, std::vector<std::string>& notices);
  ~Explainer();

  /// What is explained: each target, the positive one of two classes, or each of more.
  const std::vector<std::string>& outputs() const;
  /// "log-odds", "score", "log" under a log link, or empty for the target's own.
  const std::string& units() const;
  /// For each output, the mean prediction for the background.
  const std::vector<double>& baseline() const;

  /// Calls `use(i, contributions)` for each of `rows` in turn, on the caller's thread.
  void explain(std::span<const RowIndex> rows,
               const std::function<void(std::size_t, const Contributions&)>& use);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace schuss
