#include "schuss/pipeline/evaluate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/label_sets.h"
#include "schuss/pipeline/tagging.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr std::size_t kWorstMistakes = 48;
constexpr std::size_t kCalibrationBins = 10;

// What one row's scores come to.
struct Verdict {
  double loss = 0;
  float log_loss = -1;  // Negative if the model has no probabilities.
  float value = 0;      // The predicted number, or the margin of two classes.
  std::int32_t predicted = 0;
  float highest = 0;  // Of the probabilities.
  bool highest_is_right = false;
  std::size_t rank = 0;  // Of the row's own class.
};

Verdict judge_row(const TrainedModel& trained, const Decider& decider, std::span<float> scores,
                  const Examples& examples, RowIndex row) {
  const Model& model = *trained.model;
  const bool classifies = trained.preprocessor.task() == Task::kClassification;
  Verdict verdict = {.value = classifies && scores.size() == 2 ? decider.margin(scores) : scores[0],
                     .predicted = static_cast<std::int32_t>(decider.choose(scores))};
  if (classifies && examples.classes[row] == kUnknownClass) return verdict;
  verdict.loss = model.loss(scores, examples, row);
  if (!classifies) return verdict;
  const std::size_t best = trained.decision.threshold ? best_output(scores) : verdict.predicted;
  if (std::cmp_not_equal(best, examples.classes[row]))
    verdict.rank = rank_of_output(scores, examples.classes[row]);
  if (decider.has_log_odds() && decider.corrections().empty() && scores.size() > 2) {
    // The loss has summed over the classes already, and there may be thousands.
    const float own = scores[examples.classes[row]];
    verdict.highest = static_cast<float>(std::exp(scores[best] - own - verdict.loss));
    verdict.highest_is_right = own == scores[best];
    verdict.log_loss = std::clamp(static_cast<float>(verdict.loss), 0.0F,
                                  -std::log(std::numeric_limits<float>::min()));
  } else if (decider.to_probabilities(scores)) {
    if (!decider.corrections().empty())
      verdict.rank = rank_of_output(scores, examples.classes[row]);
    verdict.highest = std::ranges::max(scores);
    verdict.highest_is_right = scores[examples.classes[row]] == verdict.highest;
    verdict.log_loss =
        -std::log(std::max(scores[examples.classes[row]], std::numeric_limits<float>::min()));
  }
  return verdict;
}

class Tally {
 public:
  Tally(const Preprocessor& preprocessor, const Decider& decider, const Examples& examples,
        const MarginSink& sink)
      : task_(preprocessor.task()),
        origin_(preprocessor.target_origin()),
        decider_(decider),
        regression_(preprocessor.regression()),
        examples_(examples),
        sink_(sink) {
    for (const std::string& name : preprocessor.classes()) metrics_.classes.push_back({name});
    metrics_.labels_by_rank.resize(metrics_.classes.size());
    if (task_ == Task::kRegression)
      metrics_.targets = no_errors(regression_, preprocessor.label_name());
  }

  void add(RowIndex row, const Verdict& verdict, std::span<const float> scores) {
    ++metrics_.rows;
    if (task_ == Task::kClassification && !add_class(row, verdict)) return;
    const double weight = examples_.weight(row);
    weight_ += weight;
    loss_ += weight * verdict.loss;
    if (verdict.log_loss >= 0) add_probabilities(verdict, decider_.own_weight(examples_, row));
    if (task_ != Task::kRegression) return;
    add_errors(regression_, scores, examples_, row, metrics_.targets);
    keep_if_worst(
        {row, 0, 0, verdict.loss, origin_ + examples_.targets[row], origin_ + verdict.value});
  }

  Metrics finish() && {
    metrics_.loss = loss_ / weight_;
    if (metrics_.log_loss) *metrics_.log_loss /= own_weight_;
    if (task_ == Task::kClustering) metrics_.inertia = 2 * metrics_.loss;
    if (task_ == Task::kRegression) set_regression_figures(regression_, metrics_);
    if (task_ == Task::kClassification) finish_classes();
    return std::move(metrics_);
  }

 private:
  static bool is_worse(const Mistake& a, const Mistake& b) { return a.loss > b.loss; }

  // Returns whether the model knows the row's class.
  bool add_class(RowIndex row, const Verdict& verdict) {
    const std::int32_t actual = examples_.classes[row];
    ++metrics_.classes[verdict.predicted].predicted;
    ++metrics_.labels;
    if (actual == kUnknownClass) return false;
    ++metrics_.labels_by_rank[verdict.rank];
    ++metrics_.classes[actual].rows;
    metrics_.classes[actual].weight += decider_.own_weight(examples_, row);
    if (metrics_.classes.size() == 2 && !std::isnan(verdict.value)) add_margin(row, verdict.value);
    if (actual == verdict.predicted) {
      ++metrics_.classes[actual].correct;
      return true;
    }
    ++metrics_.confusion[{actual, verdict.predicted}];
    keep_if_worst({row, actual, verdict.predicted, verdict.loss});
    return true;
  }

  void add_margin(RowIndex row, float margin) {
    const std::size_t side = std::cmp_equal(examples_.classes[row], decider_.positive()) ? 1 : 0;
    const double own = decider_.own_weight(examples_, row);
    const double weight = std::abs(own - 1) < 1e-6 ? 1 : own;  // Undoing a class's weight rounds.
    if (sink_) return sink_(side, margin, weight);
    margins_[side].push_back(margin);
    if (examples_.weights.empty()) return;
    metrics_.weighted_sides[side].margins.push_back(margin);
    metrics_.weighted_sides[side].counts.push_back(weight);
  }

  void add_probabilities(const Verdict& verdict, double weight) {
    own_weight_ += weight;
    metrics_.log_loss = metrics_.log_loss.value_or(0) + weight * verdict.log_loss;
    if (metrics_.classes.size() == 2 || std::isnan(verdict.highest)) return;
    metrics_.calibration.resize(kCalibrationBins);
    const auto place = static_cast<std::size_t>(verdict.highest * kCalibrationBins);
    CalibrationBin& bin = metrics_.calibration[std::min(place, kCalibrationBins - 1)];
    bin.rows += 1;
    bin.expected += verdict.highest;
    bin.observed += verdict.highest_is_right ? 1 : 0;
  }

  void keep_if_worst(const Mistake& mistake) {
    std::vector<Mistake>& worst = metrics_.worst;
    if (worst.size() < kWorstMistakes || is_worse(mistake, worst.back())) {
      worst.insert(std::upper_bound(worst.begin(), worst.end(), mistake, is_worse), mistake);
      worst.resize(std::min(worst.size(), kWorstMistakes));
    }
  }

  void finish_classes() {
    metrics_.set_accuracy(metrics_.rows);
    if (!margins_[0].empty() && !margins_[1].empty()) {
      metrics_.set_ranking({{std::move(margins_[0])}, {std::move(margins_[1])}, decider_.scale()});
    }
  }

  Task task_;
  double origin_;
  const Decider& decider_;
  const Regression& regression_;
  const Examples& examples_;
  const MarginSink& sink_;
  Metrics metrics_;
  double weight_ = 0;
  double own_weight_ = 0;
  double loss_ = 0;
  std::vector<float> margins_[2];
};

}  // namespace

Metrics evaluate(const TrainedModel& trained, std::span<const float> weights,
                 const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool,
                 const MarginSink& margins) {
  const Model& model = *trained.model;
  Metrics metrics = trained.preprocessor.task() == Task::kTagging
                        ? evaluate_tags(trained, weights, examples, rows, pool)
                        : evaluate(trained, *model.scorer(weights), examples, rows, pool, margins);
  metrics.objective = metrics.loss + trained.penalty.value(model.layout(), weights);
  return metrics;
}

Metrics evaluate(const TrainedModel& trained, Scorer& scorer, const Examples& examples,
                 std::span<const RowIndex> rows, ThreadPool& pool, const MarginSink& margins) {
  if (trained.preprocessor.is_multi_label())
    return evaluate_label_sets(trained, scorer, examples, rows, pool);
  const std::size_t outputs = trained.model->outputs();
  const Decider decider(trained);
  Tally tally(trained.preprocessor, decider, examples, margins);
  std::vector<Verdict> verdicts;
  for_each_scored_block(
      scorer, outputs, examples, rows, pool,
      [&](std::span<const RowIndex> block, std::span<float> scores) {
        verdicts.resize(block.size());
        pool.run_ranges(
            block.size(), rows_for_a_task(outputs), [&](std::size_t first, std::size_t count) {
              for (std::size_t i = first; i < first + count; ++i) {
                verdicts[i] = judge_row(trained, decider, scores.subspan(i * outputs, outputs),
                                        examples, block[i]);
              }
            });
        for (std::size_t i = 0; i < block.size(); ++i)
          tally.add(block[i], verdicts[i], scores.subspan(i * outputs, outputs));
      });
  Metrics metrics = std::move(tally).finish();
  metrics.objective = metrics.loss;
  return metrics;
}

Metrics evaluate(const TrainedModel& trained, const Dataset& data, ThreadPool& pool,
                 std::vector<std::string>& notices) {
  const Examples examples = labelled_examples(trained.preprocessor, data, pool, notices);
  Metrics metrics = evaluate(trained, trained.weights, examples,
                             weighted_rows(examples, all_rows(examples.rows())), pool);
  require_known_class(metrics, trained.preprocessor, data.source);
  return metrics;
}

void require_known_class(const Metrics& metrics, const Preprocessor& preprocessor,
                         const std::string& source) {
  if (metrics.classes.empty() || std::ranges::any_of(metrics.classes, &ClassMetrics::rows)) return;
  const std::string& name = preprocessor.label_name();
  throw Error("{}: none of the labels{} is one of the model's classes, which are {}", source,
              name.empty() ? "" : " in " + quote(name), quote(join(preprocessor.classes(), ", ")));
}

std::vector<float> row_losses(const Model& model, std::span<const float> weights,
                              const Examples& examples, std::span<const RowIndex> rows,
                              ThreadPool& pool) {
  std::vector<float> losses;
  const std::size_t outputs = model.outputs();
  for_each_scored_block(model, weights, examples, rows, pool,
                        [&](std::span<const RowIndex> block, std::span<float> scores) {
                          for (std::size_t i = 0; i < block.size(); ++i) {
                            losses.push_back(static_cast<float>(model.loss(
                                scores.subspan(i * outputs, outputs), examples, block[i])));
                          }
                        });
  return losses;
}

Examples labelled_examples(const Preprocessor& preprocessor, const Dataset& data, ThreadPool& pool,
                           std::vector<std::string>& notices) {
  if (!data.labels && preprocessor.task() != Task::kClustering) {
    throw Error("{} has no labels to compare with; for predictions alone, use schuss predict",
                data.source);
  }
  Examples examples = preprocessor.apply(data, pool, notices);
  const Array<float>& weights = examples.weights;
  if (!weights.empty() &&
      std::none_of(weights.begin(), weights.end(), [](float w) { return w > 0; })) {
    throw Error("{} has no row with a label and a weight above 0", data.source);
  }
  return examples;
}

std::vector<RowIndex> weighted_rows(const Examples& examples, std::vector<RowIndex> rows) {
  if (examples.weights.empty()) return rows;
  std::erase_if(rows, [&](RowIndex row) { return examples.weight(row) <= 0; });
  return rows;
}

}  // namespace schuss
