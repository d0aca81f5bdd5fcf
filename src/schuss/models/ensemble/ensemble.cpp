#include "schuss/models/ensemble/ensemble.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/models/class_counts.h"
#include "schuss/models/ensemble/balance.h"
#include "schuss/models/ensemble/forecast.h"
#include "schuss/models/ensemble/intervals.h"
#include "schuss/models/ensemble/objective.h"
#include "schuss/models/ensemble/scorer.h"
#include "schuss/models/ensemble/trends.h"
#include "schuss/models/softmax_loss.h"
#include "schuss/optim/sample.h"

namespace schuss::ensemble {
namespace {

// Times the learning rate. A short run must be able to change the strength twentyfold.
constexpr float kRegularizationRate = 3;

// The log of each class's size over the mean size.
std::vector<float> log_shares(const Examples& examples, std::span<const RowIndex> rows,
                              std::size_t classes) {
  const double mean = static_cast<double>(rows.size()) / static_cast<double>(classes) + 0.5;
  std::vector<float> logs(classes);
  std::ranges::transform(smoothed_class_counts(examples, rows, classes), logs.begin(),
                         [=](double count) { return std::log(count / mean); });
  return logs;
}

}  // namespace

std::string Size::spec() const {
  return fmt::format("ensemble({},{},{})", members, width, embedding);
}

Ensemble::Ensemble(Size size, const Problem& problem, double label_smoothing)
    : size_(size),
      classes_(problem.task == Task::kClassification ? problem.classes : 0),
      targets_(problem.targets),
      head_(problem, RegressionHead::Units::kStandard),
      sees_a_sample_(problem.sampled_from > 0),
      label_smoothing_(static_cast<float>(label_smoothing)),
      embedding_(problem.fields, size.embedding) {
  const auto add_statistic = [&](const char* name, std::vector<std::size_t> shape) {
    return layout_.add({name, std::move(shape), Role::kStatistic});
  };
  shared_ = {
      layout_.add({"regularization", {1}, Role::kBias, false, {.rate = kRegularizationRate}}),
      add_statistic("rows", {1}),
      add_statistic("baseline", {scores()}),
      add_statistic("calibration", {1}),
      add_statistic("slopes", {embedding_.valued_slots().size()}),
      add_statistic("forecast", {1}),
      0};
  if (const std::size_t levels = problem.regression.quantiles.size(); levels > 0)
    shared_.shifts = add_statistic("shifts", {problem.regression.targets(), levels});
  const auto add_member = [&](Folds held_out, bool stationary) {
    Member& member = members_.emplace_back(std::to_string(members_.size()), embedding_, size.width,
                                           scores(), shared_.regularization, layout_);
    member.held_out = held_out;
    member.stationary = stationary;
  };
  for (std::size_t m = 0; m < size.members; ++m) add_member(1U << m % kFolds, false);
  if (!embedding_.has_drift()) return;
  for (const bool stationary : {false, true}) add_member(kLateFold, stationary);
  for (std::size_t m = 0; m < divide_up(size.members, 2); ++m) add_member(0, true);
}

void Ensemble::initialize(std::span<float> weights, const Examples& examples,
                          std::span<const RowIndex> rows, std::uint64_t seed,
                          ThreadPool& pool) const {
  const std::span<float> baseline = weights.subspan(shared_.baseline, scores());
  if (classes_ > 0) {
    const std::vector<float> logs = log_shares(examples, rows, classes_);
    if (classes_ == 2) baseline[0] = logs[1] - logs[0];
    if (classes_ > 2) std::ranges::copy(logs, baseline.begin());
  } else {
    head_.guess(baseline, examples, rows);
  }
  weights[shared_.rows] = static_cast<float>(rows.size());
  weights[shared_.calibration] = 1;
  pool.run(members_.size(), [&](std::size_t m, int /*thread*/) {
    members_[m].initialize(embedding_, baseline, Random(seed, Purpose::kInitialWeights, m),
                           weights.data());
  });
}

std::unique_ptr<Objective> Ensemble::objective(const Examples& examples, ThreadPool& pool) const {
  return make_objective(*this, examples, pool);
}

// Dead ReLUs can keep a ruined network's loss finite.
double Ensemble::loss_ceiling(double first_loss, double heaviest_row) const {
  if (classes_ == 0) return Model::loss_ceiling(first_loss, heaviest_row);
  return 1000 * std::max(first_loss, std::log(static_cast<double>(classes_)));
}

void Ensemble::finish(std::span<float> weights, const Examples& examples,
                      std::span<const RowIndex> rows, ThreadPool& pool) const {
  constexpr std::size_t kMostRows = 32'768;
  Random random(0, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(rows, kMostRows, random);
  const HeldOut held(*this, examples, sample, pool);
  weights[shared_.calibration] = 1;  // That of an earlier run does not suit the new weights.
  // A stream's sample has all its outliers, and so many rows need little calibration.
  if (!sees_a_sample_) calibrate(*this, weights, held, pool);
  find_trends(*this, weights, examples, sample, pool);
  if (head_.regression().loss.has_log_link() && !sees_a_sample_)
    balance(*this, weights, examples, rows, pool);
  if (embedding_.has_drift()) choose_forecast(*this, weights, held);
  if (!head_.regression().quantiles.empty()) calibrate_quantiles(*this, weights, held, pool);
}

std::unique_ptr<Scorer> Ensemble::scorer(std::span<const float> weights) const {
  return make_scorer(*this, weights);
}

std::vector<HeldOutPart> Ensemble::held_out_parts(std::span<const float> weights,
                                                  const Examples& examples,
                                                  std::span<const RowIndex> rows,
                                                  ThreadPool& pool) const {
  const HeldOut held(*this, examples, rows, pool);
  std::vector<HeldOutPart> parts;
  for (const Member& voter : voter_of_each_fold())
    parts.push_back({held.rows_in(voter.held_out), make_scorer(*this, weights, voter.held_out)});
  return parts;
}

double Ensemble::loss(std::span<const float> scores, const Examples& examples, RowIndex row) const {
  if (classes_ > 0) return softmax_loss(scores, examples.classes[row]);
  return head_.loss_of_predictions(scores, examples, row);
}

bool Ensemble::to_probabilities(std::span<float> scores) const {
  if (classes_ > 0) kernels::softmax(scores.data(), scores.size());
  return classes_ > 0;
}

double Ensemble::differentiate(std::span<float> scores, const Examples& examples, RowIndex row,
                               bool learns) const {
  if (classes_ == 0) return head_.differentiate(scores, examples, row);
  const float smoothing = learns ? label_smoothing_ : 0;
  if (classes_ > 2) return differentiate_softmax_loss(scores, examples.classes[row], smoothing, 1);
  float& score = scores[0];
  const float aim = examples.classes[row] == 1 ? 1 - smoothing / 2 : smoothing / 2;
  const float odds = std::exp(-std::abs(score));
  const float loss = std::max(score, 0.0F) - aim * score + std::log(1 + odds);
  score = (score > 0 ? 1 : odds) / (1 + odds) - aim;
  return loss;
}

}  // namespace schuss::ensemble
