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

constexpr std::array kPlainSums = {&TargetErrors::squared,       &TargetErrors::absolute,
                                   &TargetErrors::deviance,      &TargetErrors::covered,
                                   &TargetErrors::base_squared,  &TargetErrors::base_cross,
                                   &TargetErrors::base_slopes,   &TargetErrors::base_deviance,
                                   &TargetErrors::base_observed, &TargetErrors::base_expected};

// The running variance of West (1979) and of Chan, Golub and LeVeque (1979).
void add_targets(double weight, double mean, double spread, TargetErrors& errors) {
  if (weight == 0) return;
  const double gap = mean - errors.mean;
  const double before = std::exchange(errors.weight, errors.weight + weight);
  errors.mean += gap * (weight / errors.weight);
  errors.spread += spread + gap * gap * weight * (before / errors.weight);
}

void add_base(const TargetLoss& loss, double score, double y, double weight, TargetErrors& errors) {
  const double base = loss.prediction_of(score);
  const double slope = loss.has_log_link() ? base : 1;
  errors.base_squared += weight * (y - base) * (y - base);
  errors.base_cross += weight * (y - base) * slope;
  errors.base_slopes += weight * slope * slope;
  if (!loss.has_log_link()) return;
  const double share = loss.power == 1 ? weight : weight * std::pow(base, 1 - loss.power);
  errors.base_deviance += 2 * weight * loss.at(score, y).value;
  errors.base_observed += share * y;
  errors.base_expected += share * base;
}

// Under a log link, the best guess is this multiple of the base prediction.
double best_factor(const TargetErrors& one) { return one.base_observed / one.base_expected; }

double squared_of_guess(const Regression& regression, const TargetErrors& one) {
  if (!regression.offset) return one.spread;
  const double step =
      regression.loss.has_log_link() ? best_factor(one) - 1 : one.base_cross / one.base_slopes;
  return std::max(0.0, one.base_squared - step * (2 * one.base_cross - step * one.base_slopes));
}

// As a variance is the mean square about any centre, less that of the mean.
double deviance_of_guess(const TargetLoss& loss, const TargetErrors& one) {
  return std::max(0.0,
                  one.base_deviance - 2 * one.base_expected * loss.at(0, best_factor(one)).value);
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
    const TargetLoss& loss = regression.loss;
    if (loss.has_log_link())
      own.deviance += 2 * weight * loss.at(loss.score_of(predictions[t]), y).value;
    if (loss.has_log_link() || regression.offset)
      add_base(loss, regression.scales[t].centre + examples.offset(row), y, weight, own);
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
  const auto guessed = [&](const TargetErrors& one) { return squared_of_guess(regression, one); };
  metrics.rmse_of_guess = std::sqrt(mean(guessed));
  if (std::ranges::all_of(targets, [](const TargetErrors& one) { return one.spread > 0; })) {
    const auto r2 = [&](const auto& squared_of) {
      return 1 - mean([&](const TargetErrors& one) {
               return one.weight * (std::invoke(squared_of, one) / one.spread);
             });
    };
    metrics.r2 = r2(&TargetErrors::squared);
    metrics.r2_of_guess = r2(guessed);
  }
  const TargetLoss& loss = regression.loss;
  if (loss.kind == TargetLoss::kAbsolute) metrics.leading_key = "mae";
  if (loss.has_log_link()) {
    metrics.leading_key = "deviance";
    metrics.deviance = mean(&TargetErrors::deviance);
    metrics.deviance_of_guess =
        mean([&](const TargetErrors& one) { return deviance_of_guess(loss, one); });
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
