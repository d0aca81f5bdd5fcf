#include "schuss/pipeline/decision.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/metrics/scoring.h"
#include "schuss/models/linear/linear_model.h"

namespace schuss {

Decider::Decider(const TrainedModel& trained)
    : model_(trained.model),
      decision_(trained.decision),
      multi_label_(trained.preprocessor.is_multi_label()),
      least_labels_(trained.preprocessor.least_labels()) {
  std::vector<float> trial(model_->outputs());
  has_probabilities_ = model_->to_probabilities(trial);
  const auto* linear_model = dynamic_cast<const linear::LinearModel*>(model_.get());
  has_log_odds_ = has_probabilities_ && !multi_label_ &&
                  (linear_model == nullptr ||
                   linear_model->loss_function().kind == linear::LossKind::kLogistic);
  if (!has_probabilities_ || trained.preprocessor.is_of_first_release()) return;
  // Nothing was learnt of a class of weight 0, so nothing can be given back.
  for (const float weight : trained.preprocessor.class_weights())
    corrections_.push_back(std::isnormal(weight) ? 1 / weight : 1);
}

void Decider::require_probabilities() const {
  if (has_probabilities_) return;
  throw UsageError("this model gives no probabilities; a network or a logistic classifier does");
}

bool Decider::to_probabilities(std::span<float> scores) const {
  if (!model_->to_probabilities(scores)) return false;
  if (corrections_.empty()) return true;
  double total = 0;
  for (std::size_t k = 0; k < scores.size(); ++k) total += double{scores[k]} * corrections_[k];
  for (std::size_t k = 0; k < scores.size(); ++k)
    scores[k] = static_cast<float>(double{scores[k]} * corrections_[k] / total);
  return true;
}

double Decider::own_weight(const Examples& examples, RowIndex row) const {
  const double weight = examples.weight(row);
  return corrections_.empty() ? weight : weight * corrections_[examples.classes[row]];
}

std::size_t Decider::choose(std::span<const float> scores) const {
  if (!decision_.threshold || multi_label_) return best_output(scores);
  const bool flagged = confidence(margin(scores)) >= *decision_.threshold;
  return flagged ? decision_.positive : 1 - decision_.positive;
}

void Decider::choose_several(std::span<const float> scores,
                             std::vector<std::uint32_t>& chosen) const {
  const double threshold = decision_.threshold.value_or(0.5);
  const auto log_odds = static_cast<float>(std::log(threshold / (1 - threshold)));
  chosen.clear();
  for (std::uint32_t k = 0; k < scores.size(); ++k) {
    if (scores[k] >= log_odds) chosen.push_back(k);
  }
  std::ranges::sort(chosen, {}, [&](std::uint32_t k) { return std::pair(-scores[k], k); });
  if (chosen.size() < least_labels_ && !decision_.threshold) chosen.push_back(best_output(scores));
}

double Decider::confidence(float margin) const {
  std::array<float, 2> scores = {0, decision_.positive == 1 ? margin : -margin};
  return to_probabilities(scores) ? scores[decision_.positive] : margin;
}

Ranking::Scale Decider::scale() const {
  return {decision_.positive, [copy = *this](float margin) { return copy.confidence(margin); },
          has_probabilities_, decision_.threshold.value_or(confidence(0))};
}

OptionGroup describe(DecisionOptions& options) {
  return {"Decisions",
          {{"positive", options.positive, syntax::text("CLASS"),
            "Of two classes, the one that thresholds, average precision and explanations are "
            "about. Default: the second in sorted order"},
           {"threshold", options.threshold, ThresholdRule::syntax(),
            "Predict that class, or each of several labels, from this probability up. Or choose "
            "the threshold on labelled rows: f1, recall=R, precision=P, or cost=C where a miss "
            "costs C false positives"}}};
}

void adopt_decision(TrainedModel& trained, const DecisionOptions& options) {
  if (!options.positive && !options.threshold) return;
  const std::vector<std::string>& classes = trained.preprocessor.classes();
  if (trained.preprocessor.is_multi_label()) {
    if (options.positive || options.needs_rows()) {
      throw UsageError(
          "with several labels to a row there is no --positive class, and --threshold must be a "
          "probability");
    }
  } else if (trained.preprocessor.task() != Task::kClassification || classes.size() != 2) {
    throw UsageError("--{} needs a classifier of two classes{}",
                     options.threshold ? "threshold" : "positive",
                     classes.size() > 2 ? fmt::format(", and this has {}", classes.size()) : "");
  }
  Decision& decision = trained.decision;
  if (options.positive) {
    const std::size_t place = std::ranges::find(classes, *options.positive) - classes.begin();
    if (place == classes.size()) {
      throw UsageError("--positive names {}, but the classes are {} and {}",
                       quote(*options.positive), quote(classes[0]), quote(classes[1]));
    }
    // A threshold that the model has goes on drawing the same line.
    if (decision.threshold && place != decision.positive)
      decision.threshold = (Decider(trained).has_probabilities() ? 1 : 0) - *decision.threshold;
    decision.positive = place;
  }
  if (!options.threshold || options.needs_rows()) return;
  const double threshold = options.threshold->value;
  if (Decider(trained).has_probabilities() && (threshold < 0 || threshold > 1))
    throw UsageError("--threshold must be a probability from 0 to 1, not {}", threshold);
  decision.threshold = threshold;
}

ThresholdChoice choose_threshold(TrainedModel& trained, const ThresholdRule& rule,
                                 const Metrics& metrics, const std::string& rows) {
  if (!metrics.ranking)
    throw Error("--threshold {} needs rows of both classes, and {} have one", rule.text(), rows);
  const auto& [negatives, positives] = metrics.weighted_sides;
  const OperatingPoint point = negatives.counts.empty() || positives.counts.empty()
                                   ? rule.choose(*metrics.ranking)
                                   : rule.choose({negatives, positives, metrics.ranking->scale()});
  trained.decision.threshold = point.threshold;
  const bool meets_aim = rule.is_met_by(point);
  return {meets_aim, fmt::format("{} {} is {}: on {}, it finds {} with precision {} and recall {}",
                                 meets_aim ? "the threshold for"
                                           : "no threshold meets the aim; the nearest to",
                                 rule.text(), point.threshold, rows,
                                 quote(trained.preprocessor.classes()[trained.decision.positive]),
                                 percent(point.precision()), percent(point.recall()))};
}

Metrics at_new_threshold(Metrics metrics, const TrainedModel& trained) {
  if (!metrics.ranking) return metrics;
  const Ranking::Scale scale = Decider(trained).scale();
  metrics.ranking = std::make_shared<const Ranking>(metrics.ranking->with_scale(scale));
  const OperatingPoint point = metrics.ranking->at(scale.threshold);
  const auto yes = static_cast<std::int32_t>(scale.positive);
  const std::int32_t no = 1 - yes;
  const auto rows = [](double count) { return static_cast<std::size_t>(count); };
  metrics.confusion = {{{yes, yes}, rows(point.true_positives)},
                       {{yes, no}, rows(point.misses())},
                       {{no, yes}, rows(point.false_positives)},
                       {{no, no}, rows(point.negatives - point.false_positives)}};
  for (const std::int32_t c : {yes, no}) {
    ClassMetrics& own = metrics.classes[c];
    own.correct = metrics.confusion[{c, c}];
    own.predicted = own.correct + metrics.confusion[{1 - c, c}];
  }
  std::erase_if(metrics.confusion, [](const auto& cell) { return cell.second == 0; });
  metrics.set_accuracy(metrics.rows);
  metrics.worst.clear();
  return metrics;
}

void tell_of_calibration(const TrainedModel& trained, std::vector<std::string>& notices) {
  const std::vector<float>& weights = trained.preprocessor.class_weights();
  const Decider decider(trained);
  if (weights.empty() || !decider.has_probabilities()) return;
  if (decider.corrections().empty()) {
    notices.emplace_back(
        "the probabilities are not calibrated: they lean towards the classes that --class-weights "
        "favoured; a model that is trained afresh corrects for that");
  } else if (std::ranges::count(weights, 0.0F) > 0) {
    notices.emplace_back("the probabilities are not calibrated, since a class had the weight 0");
  }
}

}  // namespace schuss
