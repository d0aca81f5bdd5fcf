#include "schuss/study/results/outcome.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/report/run_text.h"
#include "schuss/study/noise.h"
#include "schuss/study/results/guessing.h"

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
    const auto agreement = a.figure(a.judged_on, "inertia") ? cluster_agreement
                           : a.class_counts.empty()         ? number_agreement
                                                            : class_agreement;
    outcome.agreement.add(agreement(a.predictions, b.predictions));
  }
  if (!a.sketch.empty() && a.sketch.size() == b.sketch.size()) {
    outcome.weight_distance.add(relative_distance(a.sketch, b.sketch));
  }
}

void add_result(const Run& run, Outcome& outcome) {
  Figure figure = run.score();
  outcome.score.add(figure.value);
  figure.value = outcome.score.mean();
  figure.title = report::set_title(run.judged_on) + " " + figure.title;
  outcome.figure = figure;
  for (const auto& [key, fine] : run.fine_scores) outcome.fine_scores[key].add(fine.value);
  outcome.loss.add(run.figure(run.judged_on, "loss").value());
  outcome.train_loss.add(run.figure("train", "loss").value());
  if (run.at_target) {
    outcome.target_seconds.add(run.at_target->seconds);
    outcome.target_updates.add(static_cast<double>(run.at_target->updates));
  }
  if (!run.noise.empty()) outcome.useful_batch.add(useful_batch(run.noise, outcome.batch_size));
}

// Each sampled row's error, as a mean over the seeds.
std::vector<double> mean_errors(const Outcome& outcome) {
  std::vector<double> errors;
  for (const Run& run : outcome.configuration->runs) {
    errors.resize(std::max(errors.size(), run.errors.size()));
    for (std::size_t i = 0; i < run.errors.size(); ++i) {
      errors[i] += run.errors[i] / static_cast<double>(outcome.score.count());
    }
  }
  return errors;
}

// Both configurations were judged on the same rows, so it is the spread of the rows' differences
// that counts.
double margin_of_rows(const Outcome& a, const Outcome& b) {
  const std::vector<double> errors_a = mean_errors(a);
  const std::vector<double> errors_b = mean_errors(b);
  if (errors_a.size() != errors_b.size()) return 0;
  Estimate difference;
  for (std::size_t i = 0; i < errors_a.size(); ++i) difference.add(errors_a[i] - errors_b[i]);
  const double sampled =
      static_cast<double>(errors_a.size()) / a.configuration->runs.front().judged_rows;
  const double margin = difference.margin() * std::sqrt(sampled);
  const double sum = a.score.mean() + b.score.mean();  // x - y = (x^2 - y^2) / (x + y)
  return a.figure->key == "rmse" && sum > 0 ? margin / sum : margin;
}

// A run that an earlier release recorded has no sketch, and then any difference counts.
double margin_of_influence(const Outcome& a, const Outcome& b, const std::string& key) {
  std::vector<double> difference;
  for (const Outcome* one : {&a, &b}) {
    const double factor = (one == &a ? 1 : -1) / static_cast<double>(one->score.count());
    for (const Run& run : one->configuration->runs) {
      if (run.diverged()) continue;
      const std::vector<float>& influence = run.fine_scores.at(key).influence;
      if (influence.empty()) return 0;
      difference.resize(std::max(difference.size(), influence.size()));
      for (std::size_t i = 0; i < influence.size(); ++i) difference[i] += factor * influence[i];
    }
  }
  return kNormal95 * std::sqrt(std::inner_product(difference.begin(), difference.end(),
                                                  difference.begin(), 0.0));
}

}  // namespace

Figure Outcome::figure_in(const std::string& key) const {
  if (key == figure->key) return *figure;
  const std::string title = key == "auc" ? " AUC" : " log loss";
  return {key, report::set_title(configuration->runs.front().judged_on) + title,
          score_in(key).mean()};
}

// Seeds that draw their own rows may know other classes, so the bar is a mean as well.
bool Outcome::beats_guessing_in(const std::string& key) const {
  Estimate bar;
  for (const Run& run : configuration->runs) {
    if (const std::optional<Guessing> guessing = guessing_for(run, key)) bar.add(guessing->bar);
  }
  const double mean = score_in(key).mean();
  return bar.count() == 0 || (higher_is_better(key) ? mean > bar.mean() : mean < bar.mean());
}

bool Outcome::beats_guessing() const {
  return beats_guessing_in(figure->key) || std::ranges::any_of(fine_scores, [&](auto& fine) {
           return beats_guessing_in(fine.first);
         });
}

Outcome outcome_of(const Configuration& configuration) {
  Outcome outcome = {&configuration, configuration_name(configuration.choices), 0,
                     batch_size_of(configuration.runs.front())};
  const Run* previous = nullptr;
  for (const Run& run : configuration.runs) {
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
  std::erase_if(outcome.fine_scores,
                [&](const auto& fine) { return fine.second.count() < outcome.score.count(); });
  return outcome;
}

std::vector<Outcome> outcomes_of(const Study& study) {
  std::vector<Outcome> outcomes;
  for (const Configuration& configuration : study.configurations) {
    if (!configuration.runs.empty()) outcomes.push_back(outcome_of(configuration));
  }
  return outcomes;
}

bool scores_match(const Outcome& a, const Outcome& b, const std::string& key) {
  return std::abs(a.score_in(key).mean() - b.score_in(key).mean()) <=
         (a.fine_scores.contains(key) && b.fine_scores.contains(key)
              ? margin_of_influence(a, b, key)
              : margin_of_rows(a, b));
}

bool scores_tie(const Outcome& a, const Outcome& b, const std::string& key) {
  const Estimate& x = a.score_in(key);
  const Estimate& y = b.score_in(key);
  return std::abs(x.mean() - y.mean()) <= margin_between(x, y) || scores_match(a, b, key);
}

bool times_match(const Estimate& a, const Estimate& b) {
  return std::abs(a.mean() - b.mean()) <= 0.1 * std::min(a.mean(), b.mean());
}

bool times_tie(const Estimate& a, const Estimate& b) {
  return std::abs(a.mean() - b.mean()) <= margin_between(a, b) || times_match(a, b);
}

}  // namespace schuss::study
