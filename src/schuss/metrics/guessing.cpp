#include "schuss/metrics/guessing.h"

#include <algorithm>
#include <cmath>

#include "schuss/metrics/choice.h"

namespace schuss {
namespace {

double entropy_of(std::span<const ClassMetrics> classes) {
  double total = 0;
  for (const ClassMetrics& one : classes) total += one.weight;
  double entropy = 0;
  for (const ClassMetrics& one : classes) {
    if (one.weight > 0) entropy += one.weight / total * std::log(total / one.weight);
  }
  return entropy;
}

}  // namespace

std::vector<Figure> guessing_figures(const Metrics& metrics) {
  std::vector<Figure> figures = figures_of(metrics);
  std::vector<Figure> guesses;
  const auto guess = [&](const char* key, double value) {
    if (const std::optional<Figure> figure = figure_for(key, figures))
      guesses.emplace_back(*figure).value = value;
  };
  if (!metrics.classes.empty()) {
    const std::size_t commonest = std::ranges::max(metrics.classes, {}, &ClassMetrics::rows).rows;
    guess("accuracy", 1.0 * commonest / std::max(metrics.tokens, metrics.rows));
    guess("precision_at_1", 1.0 * commonest / metrics.rows);
    guess("auc", 0.5);
    if (metrics.ranking) {
      const std::size_t positives = metrics.classes[metrics.ranking->scale().positive].rows;
      guess("average_precision",
            1.0 * positives / (metrics.classes[0].rows + metrics.classes[1].rows));
    }
    guess("log_loss", entropy_of(metrics.classes));
  }
  if (metrics.rmse_of_guess && metrics.r2_of_guess) {
    guess("rmse", *metrics.rmse_of_guess);
    if (metrics.deviance_of_guess) guess("deviance", *metrics.deviance_of_guess);
    guess("r2", *metrics.r2_of_guess);
  }
  return guesses;
}

}  // namespace schuss
