#include "schuss/pipeline/run/quantile_calibration.h"

#include <cmath>
#include <numbers>

#include "schuss/models/linear/linear_model.h"
#include "schuss/models/row_reader.h"

namespace schuss {

bool QuantileCalibration::suits(const Problem& problem, const Model& model,
                                const Examples& examples) {
  if (problem.regression.quantiles.empty() || !problem.fields.empty()) return false;
  if (problem.input.pixels() > 1) return false;
  const Tensor& last = model.layout().tensors().back();
  return last.role == Role::kBias && last.size() == model.outputs() &&
         has_rare_features(RowReader(examples));
}

QuantileCalibration::QuantileCalibration(const Problem& problem, const Model& model,
                                         ThreadPool& pool)
    : model_(model),
      pool_(pool),
      head_(problem, dynamic_cast<const linear::LinearModel*>(&model) != nullptr
                         ? RegressionHead::Units::kNatural
                         : RegressionHead::Units::kStandard),
      misses_(model.outputs()) {}

void QuantileCalibration::measure(std::span<const float> weights, const Examples& examples,
                                  std::span<const RowIndex> rows) {
  const Regression& regression = head_.regression();
  std::vector<float> predictions(rows.size() * head_.scores());
  model_.scorer(weights)->score(examples, rows, predictions, pool_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const float weight = examples.weight(rows[i]);
    for (std::size_t t = 0; t < regression.targets(); ++t) {
      for (std::size_t level = 0; level < regression.quantiles.size(); ++level) {
        const std::size_t k = regression.first_quantile(t) + level;
        const double miss = examples.target(rows[i], t) - predictions[i * head_.scores() + k];
        if (weight > 0 && std::isfinite(miss)) misses_[k].emplace_back(miss, weight);
      }
    }
  }
}

void QuantileCalibration::measure_on_folds(const Examples& examples, std::span<const RowIndex> rows,
                                           const Refit& refit) {
  constexpr std::size_t kFolds = 5;
  constexpr std::size_t kEnoughRows = 2000;  // They tell a coverage to within about a point.
  std::size_t measured = 0;
  for (std::size_t fold = 0; fold < kFolds && measured < kEnoughRows; ++fold) {
    std::vector<RowIndex> learnt;
    std::vector<RowIndex> held;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      // The golden ratio spreads a fold evenly, and follows no period that the rows may have.
      const auto key = static_cast<double>(examples.groups.empty() ? i : examples.groups[rows[i]]);
      const auto own = static_cast<std::size_t>(key * std::numbers::phi * kFolds) % kFolds;
      (own == fold ? held : learnt).push_back(rows[i]);
    }
    if (held.empty() || learnt.empty()) continue;
    const Buffer<float> weights = refit(learnt);
    if (weights.empty()) return;
    measure(weights, examples, held);
    measured += held.size();
  }
}

void QuantileCalibration::shift_biases(std::span<float> weights) const {
  const Regression& regression = head_.regression();
  const std::span<float> biases = weights.subspan(model_.layout().tensors().back().offset);
  for (std::size_t t = 0; t < regression.targets(); ++t) {
    for (std::size_t level = 0; level < regression.quantiles.size(); ++level) {
      const std::size_t k = regression.first_quantile(t) + level;
      if (misses_[k].empty()) continue;
      const double shift = weighted_quantile(misses_[k], regression.quantiles[level]);
      biases[k] += static_cast<float>(shift / head_.scale(k));
    }
  }
}

}  // namespace schuss
