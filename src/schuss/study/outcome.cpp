#include "schuss/study/outcome.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/study/noise.h"

namespace schuss::study {
namespace {

double batch_size_of(const Run& run) {
  const auto given = run.settings.find("batch-size");
  const std::uint64_t size =
      given == run.settings.end() ? 1 : to_unsigned(given->second).value_or(run.rows);
  return static_cast<double>(std::min(size, run.rows));
}

void compare_seeds(const Run& a, const Run& b, Outcome& outcome) {
  if (!a.predictions.empty() && a.predictions.size() == b.predictions.size()) {
    const std::string& key = outcome.figure->key;
    const auto agreement = key == "inertia" ? cluster_agreement
                           : key == "rmse"  ? number_agreement
                                            : class_agreement;
    outcome.agreement.add(agreement(a.predictions, b.predictions));
  }
  if (!a.sketch.empty() && a.sketch.size() == b.sketch.size()) {
    outcome.weight_distance.add(relative_distance(a.sketch, b.sketch));
  }
}

void add_result(const Run& run, Outcome& outcome) {
  Figure figure = run.figures.at(run.judged_on).front();
  outcome.score.add(figure.value);
  figure.value = outcome.score.mean();
  figure.title = run.judged_on + " " + figure.title;
  outcome.figure = figure;
  outcome.loss.add(run.figure(run.judged_on, "loss").value());
  outcome.train_loss.add(run.figure("train", "loss").value());
  if (run.at_target) {
    outcome.target_seconds.add(run.at_target->seconds);
    outcome.target_updates.add(static_cast<double>(run.at_target->updates));
  }
  if (!run.noise.empty()) outcome.useful_batch.add(useful_batch(run.noise, outcome.batch_size));
}

Outcome outcome_of(const Arm& arm) {
  Outcome outcome = {&arm, arm_name(arm.choices), 0, batch_size_of(arm.runs.front())};
  const Run* previous = nullptr;
  for (const Run& run : arm.runs) {
    outcome.seconds.add(run.train_seconds);
    outcome.updates.add(static_cast<double>(run.updates));
    outcome.samples_seen.add(static_cast<double>(run.samples_seen));
    if (run.batch_variance) outcome.batch_variance.add(*run.batch_variance);
    if (run.diverged()) {
      ++outcome.diverged;
      continue;
    }
    add_result(run, outcome);
    if (previous != nullptr) compare_seeds(*previous, run, outcome);
    previous = &run;
  }
  return outcome;
}

// Each sampled row's error, as a mean over the seeds.
std::vector<double> mean_errors(const Outcome& outcome) {
  std::vector<double> errors;
  for (const Run& run : outcome.arm->runs) {
    errors.resize(std::max(errors.size(), run.errors.size()));
    for (std::size_t i = 0; i < run.errors.size(); ++i) {
      errors[i] += run.errors[i] / static_cast<double>(outcome.score.count());
    }
  }
  return errors;
}

// Both arms were judged on the same rows, so it is the spread of the rows' differences that counts.
double margin_of_rows(const Outcome& a, const Outcome& b) {
  const std::vector<double> errors_a = mean_errors(a);
  const std::vector<double> errors_b = mean_errors(b);
  if (errors_a.size() != errors_b.size()) return 0;
  Estimate difference;
  for (std::size_t i = 0; i < errors_a.size(); ++i) difference.add(errors_a[i] - errors_b[i]);
  const double sampled = static_cast<double>(errors_a.size()) / a.arm->runs.front().judged_rows;
  const double margin = difference.margin() * std::sqrt(sampled);
  const double sum = a.score.mean() + b.score.mean();  // x - y = (x^2 - y^2) / (x + y)
  return a.figure->key == "rmse" && sum > 0 ? margin / sum : margin;
}

}  // namespace

std::vector<Outcome> outcomes_of(const Study& study) {
  std::vector<Outcome> outcomes;
  for (const Arm& arm : study.arms) {
    if (!arm.runs.empty()) outcomes.push_back(outcome_of(arm));
  }
  return outcomes;
}

bool scores_match(const Outcome& a, const Outcome& b) {
  return std::abs(a.score.mean() - b.score.mean()) <= margin_of_rows(a, b);
}

bool scores_tie(const Outcome& a, const Outcome& b) {
  return std::abs(a.score.mean() - b.score.mean()) <= margin_between(a.score, b.score) ||
         scores_match(a, b);
}

bool times_match(const Estimate& a, const Estimate& b) {
  return std::abs(a.mean() - b.mean()) <= 0.1 * std::min(a.mean(), b.mean());
}

bool times_tie(const Estimate& a, const Estimate& b) {
  return std::abs(a.mean() - b.mean()) <= margin_between(a, b) || times_match(a, b);
}

}  // namespace schuss::study
