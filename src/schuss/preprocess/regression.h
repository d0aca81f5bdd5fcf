// What a regression predicts and by which loss, and the columns that it takes for that: an offset,
// and any targets after the first. Those stay in the table beside the features, so that whatever
// slices, streams or shares out rows carries them along.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/options.h"

namespace schuss {

/// The sizes that go with a target, from the best constant guess at it.
struct TargetScale {
  double centre = 0;  ///< The guess's score.
  double score = 1;   ///< A typical distance of a row's best score from there.
  double loss = 1;    ///< About twice the guess's loss.
};

/// A row has a score for each target, and then one for each target's each quantile.
struct Regression {
  struct Offset {
    std::string column;
    bool is_exposure = false;  ///< Whether it is the column's logarithm that adds to the scores.
  };

  TargetLoss loss;
  std::vector<double> quantiles;  ///< Their levels, rising.
  std::optional<Offset> offset;
  std::vector<std::string> other_targets;
  std::vector<TargetScale> scales;  ///< For each target. Empty if it is plain.

  /// What the options and the data's layout ask for, without the scales. None if they leave the
  /// task open. Throws Error if they do not suit each other, or the task.
  static std::optional<Regression> asked(const Dataset& data, const PreprocessOptions& options,
                                         std::optional<Task> task);
  /// `rows` have weights above 0. Throws Error if the loss does not suit their targets.
  void learn_scales(const Dataset& data, const Examples& answers, std::span<const RowIndex> rows);

  static Regression from_json(const Json& json);
  Json to_json() const;

  /// One target, the squared loss, and nothing else.
  bool is_plain() const {
    return loss.kind == TargetLoss::kSquared && quantiles.empty() && !offset && targets() == 1;
  }
  /// Whether one number may be taken from all targets, and added to all predictions.
  bool allows_origin() const { return !loss.has_log_link() && !offset && targets() == 1; }
  std::size_t targets() const { return 1 + other_targets.size(); }
  std::size_t scores() const { return targets() * (1 + quantiles.size()); }
  std::size_t first_quantile(std::size_t target) const {
    return targets() + target * quantiles.size();
  }
  /// For each score: prediction, prediction(b), q0.1, q0.9, q0.1(b) and so on.
  std::vector<std::string> score_names() const;

  bool takes_column(const std::string& name) const;
  /// With the columns that it takes ignored.
  Dataset features_of(Dataset data) const;
  /// Adds the offsets and the other targets to examples that have their first. A row gets weight 0
  /// if it lacks a target, or has one that the loss does not allow.
  void apply(const Dataset& data, Examples& examples, ThreadPool& pool,
             std::vector<std::string>& notices) const;
  /// What the columns' encodings should be fitted to: the targets on about the scale of the scores,
  /// without the offset or the outliers that the loss ignores. The scales have been learnt.
  Examples responses(Examples answers) const;
  /// What is done with a column that it takes.
  std::string treatment_of(const std::string& column) const;
};

/// The least value that has at least this share of the weight at or below it. Pairs are of a value
/// and its weight, and there is at least one.
double weighted_quantile(std::vector<std::pair<float, float>> values, double level);

}  // namespace schuss
