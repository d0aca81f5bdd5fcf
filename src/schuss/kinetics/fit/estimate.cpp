#include "schuss/kinetics/fit/estimate.h"

#include <array>
#include <limits>

#include "schuss/kinetics/fit/algebra.h"

namespace schuss::kinetics {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// Below this information, one standard error is more than a factor of 10.
constexpr double kFlatInformation = 0.19;

// The variance of the mean of the chains' values.
double variance_of_mean(const std::array<double, kChains>& values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / kChains;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / (kChains * (kChains - 1));
}

}  // namespace

void Evidence::add(std::span<const double> weights, const Sample& sample) {
  const double share = std::max(1 - decay_, 1 / static_cast<double>(++updates_));
  for (Entry& entry : entries_) entry.share *= 1 - share;
  entries_.push_back({{weights.begin(), weights.end()}, sample, share});
  if (entries_.front().share < 1e-4) {
    entries_[1].share += entries_.front().share;
    entries_.pop_front();
  }
}

// Taking samples as independent has many degrees of freedom. Taking only the chains so has few, but
// holds when a chain remembers more than one sample.
template <class Measure>
double Evidence::error_of(const Measure& measure) const {
  std::array<double, kChains> totals = {};
  double if_independent = 0;
  for (const Entry& entry : entries_) {
    std::array<double, kChains> values = {};
    for (std::size_t c = 0; c < kChains; ++c) {
      totals[c] += values[c] = entry.share * measure(entry.sample.chains[c]);
    }
    if_independent += variance_of_mean(values);
  }
  return std::sqrt(std::max(if_independent, variance_of_mean(totals)));
}

Estimate Evidence::estimate() const {
  const std::size_t size = entries_.back().weights.size();
  const std::vector<double> zeros(size);
  const std::vector<double> square(size * size);
  Estimate result = {zeros, square, zeros, {}, square, zeros};
  std::vector<double> score = zeros;
  for (const auto& [weights, sample, share] : entries_) {
    add_scaled(result.maximum, share, weights);
    add_scaled(score, share, sample.mean.score);
    add_scaled(result.information, share, sample.mean.information);
    for (std::size_t i = 0; i < size; ++i) result.fisher[i] += share * sample.fisher[i * size + i];
  }

  std::vector<double> variances = zeros;
  std::vector<double> unknown = zeros;  // Each parameter's share in directions of no information.
  for (const EigenPair& pair : eigenpairs(result.information)) {
    const std::vector<double>& v = pair.vector;
    const double error = error_of([&](const auto& chain) { return form(v, chain.information, v); });
    const bool curved = pair.value > std::max(3 * error, 1e-3);
    for (std::size_t i = 0; i < size; ++i) {
      curved ? variances[i] += v[i] * v[i] / pair.value : unknown[i] += v[i] * v[i];
    }
    if (curved && pair.value >= kFlatInformation) {
      add_outer(result.covariance, 1 / pair.value, v);
      result.information_error = std::max(result.information_error, error / pair.value);
      continue;
    }
    result.flat.push_back(v);
    const bool settled = std::abs(pair.value) + 2 * error < 2 * kFlatInformation;
    if (!settled) result.information_error = kUnbounded;
    result.overlooked = std::max(result.overlooked, std::max(pair.value, 0.0) + 2 * error);
    const double noise = error_of([&](const auto& chain) { return dot(v, chain.score); });
    result.level &= std::abs(dot(v, score)) < 0.03 + 2 * noise;
  }

  add_scaled(result.maximum, 1, times(result.covariance, score));
  for (std::size_t i = 0; i < size; ++i) {
    const auto row = std::span(result.covariance).subspan(i * size, size);
    result.monte_carlo_errors.push_back(
        error_of([&](const auto& chain) { return dot(row, chain.score); }));
    result.standard_errors[i] =
        unknown[i] > kLeastShareInDirection ? kUnbounded : std::sqrt(variances[i]);
  }
  return result;
}

}  // namespace schuss::kinetics
