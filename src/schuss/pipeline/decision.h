// From a classifier's scores to its probabilities and its label. Every front goes through this.
//
// Training with class weights w makes a model's probabilities proportional to w * p, so they are
// divided by w to give p back (Elkan 2001). The label stays the class with the highest score, which
// is what the weights are for, unless the model has a threshold.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/metrics/metrics.h"
#include "schuss/metrics/threshold_rule.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// Also chooses a cluster. It keeps no reference to the TrainedModel.
class Decider {
 public:
  explicit Decider(const TrainedModel& trained);

  bool has_probabilities() const { return has_probabilities_; }
  /// Throws UsageError if the model has none.
  void require_probabilities() const;
  /// Whether those are the softmax of the scores, so that a margin is log-odds.
  bool has_log_odds() const { return has_log_odds_; }
  /// Turns one row's scores into probabilities. Returns false if the model has none.
  bool to_probabilities(std::span<float> scores) const;
  /// By which each class's probability is multiplied, before they are scaled to a sum of 1. Empty
  /// if there is nothing to correct.
  const std::vector<float>& corrections() const { return corrections_; }
  /// The weight of a row of a known class, without the class weight that `corrections` undoes.
  double own_weight(const Examples& examples, RowIndex row) const;

  std::size_t choose(std::span<const float> scores) const;

  bool is_multi_label() const { return multi_label_; }
  /// A multi-label model's answer, likeliest first: the classes whose probability reaches the
  /// threshold. Without one, that is 1/2, and at least one class if each training row had one.
  void choose_several(std::span<const float> scores, std::vector<std::uint32_t>& chosen) const;

  std::size_t positive() const { return decision_.positive; }
  /// For two classes: by how much the positive one outscores the other.
  float margin(std::span<const float> scores) const {
    return scores[decision_.positive] - scores[1 - decision_.positive];
  }
  /// The positive class's probability or, if the model has none, the margin itself.
  double confidence(float margin) const;
  Ranking::Scale scale() const;

 private:
  std::shared_ptr<const Model> model_;
  Decision decision_;
  bool multi_label_;
  std::size_t least_labels_;
  bool has_probabilities_;
  bool has_log_odds_;
  std::vector<float> corrections_;
};

struct DecisionOptions {
  std::optional<std::string> positive;
  std::optional<ThresholdRule> threshold;

  /// Whether only labelled rows can give the threshold.
  bool needs_rows() const { return threshold && threshold->aim != ThresholdRule::kFixed; }
};

OptionGroup describe(DecisionOptions& options);

/// Sets the positive class, and a threshold that is a number. Throws UsageError if the options do
/// not suit the model.
void adopt_decision(TrainedModel& trained, const DecisionOptions& options);

struct ThresholdChoice {
  bool meets_aim;
  std::string notice;  ///< What the threshold is, and what it does on the rows.
};

/// Sets the threshold by `rule`, from the model's metrics on some rows. Throws Error, which calls
/// them `rows`, unless they have both classes.
ThresholdChoice choose_threshold(TrainedModel& trained, const ThresholdRule& rule,
                                 const Metrics& metrics, const std::string& rows);

/// The model's metrics as they are after a change of its threshold, without scoring the rows again.
/// They lose their list of the worst mistakes.
Metrics at_new_threshold(Metrics metrics, const TrainedModel& trained);

/// Adds a notice if the model's probabilities are known not to be calibrated.
void tell_of_calibration(const TrainedModel& trained, std::vector<std::string>& notices);

}  // namespace schuss
