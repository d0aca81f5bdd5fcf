#include "schuss/study/results/guessing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/metrics/choice.h"
#include "schuss/study/statistics.h"

namespace schuss::study {
namespace {

// Without a signal, rows * R^2 is at most chi-squared with one degree of freedom.
double r2_by_luck(const Run& run) {
  return std::min(kNormal95 * kNormal95 / static_cast<double>(run.judged_rows), 0.5);
}

std::optional<Guessing> guessing_the_mean(const Run& run) {
  const std::optional<double> r2 = run.figure(run.judged_on, "r2");
  if (!r2 || *r2 >= 1) return std::nullopt;
  // Older records have no figures for guessing, and only one target.
  const double deviation =
      run.figure("guessing", "rmse")
          .value_or(run.figure(run.judged_on, "rmse").value() / std::sqrt(1 - *r2));
  return Guessing{deviation, deviation * std::sqrt(1 - r2_by_luck(run))};
}

// For a figure whose distribution is not known, luck is taken to be the run's own standard error.
std::optional<Guessing> guessing_by_influence(const Run& run, const std::string& key) {
  const std::optional<double> score = run.figure("guessing", key);
  if (!score || !run.fine_scores.contains(key)) return std::nullopt;
  const std::vector<float>& parts = run.fine_scores.at(key).influence;
  const double luck =
      kNormal95 * std::sqrt(std::inner_product(parts.begin(), parts.end(), parts.begin(), 0.0));
  return Guessing{*score, higher_is_better(key) ? *score + luck : *score - luck};
}

}  // namespace

std::optional<Guessing> guessing_for(const Run& run, std::string_view key) {
  if (key == "f1") return Guessing{0, 0};
  if (key == "rmse") return guessing_the_mean(run);
  if (key == "r2") {
    const double r2 = run.figure("guessing", "r2").value_or(0);  // An offset explains some.
    return Guessing{r2, r2 + (1 - r2) * r2_by_luck(run)};
  }
  const std::vector<double>& counts = run.class_counts;
  if (counts.empty()) return guessing_by_influence(run, std::string(key));
  const double known = std::accumulate(counts.begin(), counts.end(), 0.0);
  const double all = known + run.unknown_class_count;
  if (key == "accuracy") {  // A binomial share.
    const double share = std::ranges::max(counts) / all;
    return Guessing{share, share + kNormal95 * std::sqrt(share * (1 - share) / all)};
  }
  if (key == "auc") {  // Mann and Whitney's statistic.
    return Guessing{0.5, 0.5 + kNormal95 * std::sqrt((known + 1) / (12 * counts[0] * counts[1]))};
  }
  if (key != "log_loss") return guessing_by_influence(run, std::string(key));
  // By Markov's inequality, a likelihood ratio passes 20 at most one time in twenty.
  double loss = run.unknown_class_count * std::log1p(run.rows);
  for (const double count : counts) loss -= count > 0 ? count * std::log(count / known) : 0;
  return Guessing{loss / all, (loss - std::log(20)) / all};
}

}  // namespace schuss::study
