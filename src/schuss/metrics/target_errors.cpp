#include "schuss/metrics/target_errors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "schuss/metrics/metrics.h"
#include "schuss/preprocess/regression.h"

namespace schuss {
namespace {

constexpr std::array kPlainSums = {&TargetErrors::squared, &TargetErrors::absolute,
                                   &TargetErrors::deviance, &TargetErrors::deviance_of_centre,
                                   &TargetErrors::covered};

// The running variance of West (1979) and of Chan, Golub and LeVeque (1979).
void add_targets(double weight, double mean, double spread, TargetErrors& errors) {
  if (weight == 0) return;
  const double gap = mean - errors.mean;
  const double before = std::exchange(errors.weight, errors.weight + weight);
  errors.mean += gap * (weight / errors.weight);
  errors.spread += spread + gap * gap * weight * (before / errors.weight);
}

}  // namespace

void TargetErrors::merge(const TargetErrors& other) {
  name = other.name;
  add_targets(other.weight, other.mean, other.spread, *this);
  for (const auto sum : kPlainSums) this->*sum += other.*sum;
  quantiles.resize(other.quantiles.size());
  for (std::size_t q = 0; q < quantiles.size(); ++q) {
    const auto [level, pinball, below] = other.quantiles[q];
    quantiles[q] = {level, quantiles[q].pinball + pinball, quantiles[q].below + below};
  }
}

void to_json(Json& json, const TargetErrors& errors) {
  json = {errors.name, errors.weight, errors.mean, errors.spread};
  for (const auto sum : kPlainSums) json.push_back(errors.*sum);
  for (const auto& [level, pinball, below] : errors.quantiles)
    json.push_back({level, pinball, below});
}

void from_json(const Json& json, TargetErrors& errors) {
  errors = {json[0], json[1], json[2], json[3]};
  auto next = json.begin() + 4;
  for (const auto sum : kPlainSums) errors.*sum = *next++;
  for (; next != json.end(); ++next)
    errors.quantiles.push_back({next->at(0), next->at(1), next->at(2)});
}

std::vector<TargetErrors> no_errors(const Regression& regression, const std::string& first_name) {
  std::vector<TargetErrors> errors(regression.targets());
  for (std::size_t t = 0; t < errors.size(); ++t) {
    errors[t].name = t == 0 ? first_name : regression.other_targets[t - 1];
    for (const double level : regression.quantiles) errors[t].quantiles.push_back({level});
  }
  return errors;
}

void add_errors(const Regression& regression, std::span<const float> predictions,
                const Examples& examples, RowIndex row, std::span<TargetErrors> errors) {
  const double weight = examples.weight(row);
  for (std::size_t t = 0; t < errors.size(); ++t) {
    TargetErrors& own = errors[t];
    const double y = examples.target(row, t);
    const double error = predictions[t] - y;
    add_targets(weight, y, 0, own);
    own.squared += weight * error * error;
    own.absolute += weight * std::abs(error);
    if (const TargetLoss& loss = regression.loss; loss.has_log_link()) {
      own.deviance += 2 * weight * loss.at(loss.score_of(predictions[t]), y).value;
      own.deviance_of_centre += 2 * weight * loss.at(regression.scales[t].centre, y).value;
    }
    if (own.quantiles.empty()) continue;
    const auto quantiles = predictions.subspan(regression.first_quantile(t), own.quantiles.size());
    for (std::size_t q = 0; q < quantiles.size(); ++q) {
      own.quantiles[q].pinball +=
          weight * pinball_loss(quantiles[q], y, own.quantiles[q].level).value;
      own.quantiles[q].below += y <= quantiles[q] ? weight : 0;
    }
    own.covered += y >= quantiles.front() && y <= quantiles.back() ? weight : 0;
  }
}

void set_regression_figures(const Regression& regression, Metrics& metrics) {
  const std::vector<TargetErrors>& targets = metrics.targets;
  const auto mean = [&](const auto& sum_of) {
    double total = 0;
    for (const TargetErrors& one : targets) total += std::invoke(sum_of, one) / one.weight;
    return total / static_cast<double>(targets.size());
  };
  metrics.rmse = std::sqrt(mean(&TargetErrors::squared));
  metrics.mae = mean(&TargetErrors::absolute);
  if (std::ranges::all_of(targets, [](const TargetErrors& one) { return one.spread > 0; }))
    metrics.r2 = 1 - mean([](const auto& one) { return one.weight * (one.squared / one.spread); });
  const TargetLoss& loss = regression.loss;
  if (loss.kind == TargetLoss::kAbsolute) metrics.leading_key = "mae";
  if (loss.has_log_link()) {
    metrics.leading_key = "deviance";
    metrics.deviance = mean(&TargetErrors::deviance);
    // As a variance is the mean square about any centre, less that of the mean.
    metrics.deviance_of_mean = mean([&](const TargetErrors& one) {
      const double centre = regression.scales[&one - targets.data()].centre;
      return one.deviance_of_centre - 2 * one.weight * loss.at(centre, one.mean).value;
    });
  }
  const std::size_t levels = regression.quantiles.size();
  if (levels == 0) return;
  metrics.leading_key = "pinball";
  metrics.pinball = mean([levels](const TargetErrors& one) {
    double total = 0;
    for (const TargetErrors::Quantile& quantile : one.quantiles) total += quantile.pinball;
    return total / static_cast<double>(levels);
  });
  if (levels > 1) metrics.coverage = mean(&TargetErrors::covered);
}

}  // namespace schuss
