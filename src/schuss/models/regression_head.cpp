#include "schuss/models/regression_head.h"

#include <algorithm>
#include <cmath>

#include "schuss/preprocess/table/number_sample.h"

namespace schuss {

RegressionHead::RegressionHead(const Problem& problem, Units units)
    : regression_(problem.regression), outputs_(regression_.scores()) {
  const auto [mean, deviation] = problem.targets;
  if (regression_.scales.empty()) regression_.scales = {{mean, deviation, deviation * deviation}};
  const bool standard = units == Units::kStandard;
  const double share = 1 / static_cast<double>(regression_.targets());
  for (std::size_t t = 0; t < regression_.targets(); ++t) {
    const TargetScale& own = regression_.scales[t];
    outputs_[t] =
        standard ? Output{t, 0, own.centre, own.score, 1 / own.loss} : Output{t, 0, 0, 1, 1};
    for (std::size_t q = 0; q < regression_.quantiles.size(); ++q) {
      Output& quantile = outputs_[regression_.first_quantile(t) + q] = outputs_[t];
      quantile.level = regression_.quantiles[q];
      quantile.weight = standard ? 2 : pinball_weight(t);
    }
    usual_slope_ *= std::pow(own.loss / own.score, share);
    usual_curvature_ *= std::pow(own.loss / own.score / own.score, share);
  }
}

double RegressionHead::pinball_weight(std::size_t target) const {
  return 2 * regression_.scales[target].loss / regression_.scales[target].score;
}

void RegressionHead::guess(std::span<float> scores, const Examples& examples,
                           std::span<const RowIndex> rows) const {
  constexpr std::size_t kSampleRows = 1 << 14;
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const Output& output = outputs_[k];
    double best = regression_.scales[output.target].centre;
    if (output.level > 0) {
      std::vector<std::pair<float, float>> values;
      for (const RowIndex row : spread_sample(rows, kSampleRows)) {
        values.emplace_back(examples.target(row, output.target) - examples.offset(row),
                            examples.weight(row));
      }
      best = weighted_quantile(std::move(values), output.level);
    }
    scores[k] = static_cast<float>((best - output.centre) / output.scale);
  }
}

void RegressionHead::predict(std::span<float> scores, const Examples& examples,
                             std::span<const RowIndex> rows) const {
  const std::size_t levels = regression_.quantiles.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span<float> own = scores.subspan(i * outputs_.size(), outputs_.size());
    for (std::size_t k = 0; k < own.size(); ++k) {
      own[k] = static_cast<float>(regression_.loss.prediction_of(
          outputs_[k].centre + outputs_[k].scale * own[k] + examples.offset(rows[i])));
    }
    for (std::size_t t = 0; levels > 1 && t < regression_.targets(); ++t) {
      const std::span<float> quantiles = own.subspan(regression_.first_quantile(t), levels);
      if (std::ranges::none_of(quantiles, [](float x) { return std::isnan(x); }))
        std::ranges::sort(quantiles);
    }
  }
}

double RegressionHead::loss_of_predictions(std::span<const float> predictions,
                                           const Examples& examples, RowIndex row) const {
  const TargetLoss& loss = regression_.loss;
  double total = 0;
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const Output& output = outputs_[k];
    const double y = examples.target(row, output.target);
    total += output.level == 0 ? loss.at(loss.score_of(predictions[k]), y).value
                               : pinball_weight(output.target) *
                                     pinball_loss(predictions[k], y, output.level).value;
  }
  return total;
}

}  // namespace schuss
