#include "schuss/models/ensemble/intervals.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace schuss::ensemble {
namespace {

float spread_of(std::span<const float> quantiles) {
  return std::abs(quantiles.back() - quantiles.front()) + kLeastSpread;
}

std::vector<float> calibrated(const Ensemble& model, std::span<const float> weights,
                              std::vector<float> scores) {
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = std::lerp(weights[model.shared().baseline + i % model.scores()], scores[i],
                          weights[model.shared().calibration]);
  }
  return scores;
}

}  // namespace

// One voter misses by more than the mean of several will, since it has noise of its own. Two other
// voters, which both learnt the row, differ by such noise. So the shift is found again with that
// noise added, and extrapolated back to the little that the mean keeps (Cook and Stefanski 1994).
void calibrate_quantiles(const Ensemble& model, std::span<float> weights, const HeldOut& held,
                         ThreadPool& pool) {
  constexpr double kPriorRows = 20;
  const std::vector<RowIndex> rows = held.voters_rows();
  if (rows.empty()) return;
  std::array<std::vector<float>, 3> scores;  // Of each row's own voter, and of the next two.
  for (std::size_t later = 0; later < scores.size(); ++later)
    scores[later] = calibrated(model, weights, held.voters_scores(weights.data(), later, pool));

  const RegressionHead& head = model.head();
  const Regression& regression = head.regression();
  const Examples& examples = held.examples();
  const auto count = static_cast<double>(rows.size());
  const double averaged_out = 1 - 1 / static_cast<double>(model.voters().size());
  const std::size_t levels = regression.quantiles.size();
  pool.run(regression.targets() * levels, [&](std::size_t j, int /*thread*/) {
    const std::size_t target = j / levels;
    const std::size_t first = regression.first_quantile(target);
    std::vector<std::pair<float, float>> misses;
    std::vector<std::pair<float, float>> noisier;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t start = i * model.scores() + first;
      const std::size_t k = start + j % levels;
      const float spread = spread_of(std::span(scores[0]).subspan(start, levels));
      const double aim = head.aim(first, examples, rows[i]);
      const double miss = (aim - scores[0][k]) / spread;
      const double noise = (scores[1][k] - scores[2][k]) / std::numbers::sqrt2 / spread;
      const float weight = examples.weight(rows[i]);
      misses.emplace_back(miss, weight);
      for (const double one : {miss - noise, miss + noise}) noisier.emplace_back(one, weight);
    }
    const double level = regression.quantiles[j % levels];
    const double shift = std::lerp(weighted_quantile(std::move(misses), level),
                                   weighted_quantile(std::move(noisier), level), -averaged_out);
    weights[model.shared().shifts + j] = static_cast<float>(shift * count / (count + kPriorRows));
  });
}

void shift_quantiles(const Ensemble& model, const float* weights, std::span<float> scores) {
  const Regression& regression = model.head().regression();
  const std::size_t levels = regression.quantiles.size();
  for (std::size_t first = 0; levels > 0 && first < scores.size(); first += model.scores()) {
    const float* shift = weights + model.shared().shifts;
    for (std::size_t t = 0; t < regression.targets(); ++t) {
      const std::span<float> own = scores.subspan(first + regression.first_quantile(t), levels);
      const float spread = spread_of(own);
      for (float& quantile : own) quantile += *shift++ * spread;
    }
  }
}

}  // namespace schuss::ensemble
