#include "schuss/kinetics/fit/estimate.h"

#include <array>
#include <limits>
#include <numeric>

#include "schuss/optim/spectrum.h"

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

void Evidence::add(const VectorXd& weights, const Sample& sample) {
  const double share = std::max(1 - decay_, 1 / static_cast<double>(++updates_));
  for (Entry& entry : entries_) entry.share *= 1 - share;
  entries_.push_back({weights, sample, share});
  if (entries_.size() > 1 && entries_.front().share < 1e-4) {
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
  const Index size = entries_.back().weights.size();
  const VectorXd zeros = VectorXd::Zero(size);
  const MatrixXd square = MatrixXd::Zero(size, size);
  Estimate result = {zeros, square, zeros, square, square, zeros, zeros};
  VectorXd score = zeros;
  for (const auto& [weights, sample, share] : entries_) {
    result.maximum += share * weights;
    score += share * sample.mean.score;
    result.information += share * sample.mean.information;
    result.fisher += share * sample.fisher.diagonal();
  }
  const auto error_of_slope = [&](const VectorXd& v) {
    return error_of([&](const Sample::Chain& chain) { return v.dot(chain.score); });
  };

  VectorXd variances = zeros;
  VectorXd unknown = zeros;  // Each parameter's share in directions of no information.
  const Spectrum spectrum(result.information);
  for (Index i = 0; i < size; ++i) {
    const double curvature = spectrum.values[i];
    const VectorXd v = spectrum.vectors.col(i);
    const double error =
        error_of([&](const Sample::Chain& chain) { return quadratic_form(chain.information, v); });
    const bool curved = curvature > std::max(3 * error, 1e-3);
    (curved ? variances : unknown) += v.cwiseAbs2() / (curved ? curvature : 1);
    const MatrixXd projection = v * v.transpose();
    if (curved && curvature >= kFlatInformation) {
      result.covariance += projection / curvature;
      result.information_error = std::max(result.information_error, error / curvature);
      continue;
    }
    result.flat += projection;
    const bool settled = std::abs(curvature) + 2 * error < 2 * kFlatInformation;
    if (!settled) result.information_error = kUnbounded;
    result.overlooked = std::max(result.overlooked, std::max(curvature, 0.0) + 2 * error);
    const double noise = error_of_slope(v);
    result.flat_slope = std::max(result.flat_slope, std::abs(v.dot(score)) - 2 * noise);
    result.flat_noise = std::max(result.flat_noise, noise);
  }

  result.maximum += result.covariance * score;
  for (Index i = 0; i < size; ++i) {
    result.monte_carlo_errors[i] = error_of_slope(result.covariance.col(i));
    result.standard_errors[i] =
        unknown[i] > kLeastShareInDirection ? kUnbounded : std::sqrt(variances[i]);
  }
  return result;
}

void Evidence::transfer(Archive& archive, Index size) {
  archive(updates_);
  archive.list(entries_, {VectorXd::Zero(size), Sample(size), 0}, [&](Entry& entry) {
    archive(entry.weights, entry.share);
    entry.sample.transfer(archive);
  });
  archive.require(entries_.empty() == (updates_ == 0));
}

}  // namespace schuss::kinetics
