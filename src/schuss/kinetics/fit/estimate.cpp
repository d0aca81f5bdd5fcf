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

Estimate::Estimate(Index size)
    : standard_errors(VectorXd::Constant(size, kUnbounded)),
      information(MatrixXd::Zero(size, size)),
      fisher(standard_errors),
      flat(information),
      covariance(information),
      weak_covariance(information),
      unknown(information),
      maximum(VectorXd::Zero(size)),
      monte_carlo_errors(maximum) {}

Estimate::Estimate(const VectorXd& weights, const VectorXd& score, const MatrixXd& observed,
                   const ErrorAlong& score_error, const ErrorAlong& curvature_error)
    : Estimate(weights.size()) {
  const Spectrum spectrum(information = observed);
  for (Index i = 0; i < weights.size(); ++i) {
    const double curvature = spectrum.values[i];
    const VectorXd v = spectrum.vectors.col(i);
    const double error = curvature_error(v);
    const bool curved = curvature > std::max(3 * error, 1e-3);
    const MatrixXd projection = v * v.transpose();
    if (curved && curvature >= kFlatInformation) {
      covariance += projection / curvature;
      information_error = std::max(information_error, error / curvature);
      continue;
    }
    flat += projection;
    (curved ? weak_covariance : unknown) += projection / (curved ? curvature : 1);
    const bool settled = std::abs(curvature) + 2 * error < 2 * kFlatInformation;
    if (!settled) information_error = kUnbounded;
    overlooked = std::max(overlooked, std::max(curvature, 0.0) + 2 * error);
    const double noise = score_error(v);
    flat_slope = std::max(flat_slope, std::abs(v.dot(score)) - 2 * noise);
    flat_noise = std::max(flat_noise, noise);
  }
  maximum = weights + covariance * score;
  for (Index i = 0; i < weights.size(); ++i) {
    monte_carlo_errors[i] = score_error(covariance.col(i));
    standard_errors[i] = standard_error_along(VectorXd::Unit(weights.size(), i));
  }
}

double Estimate::standard_error_along(const VectorXd& slopes) const {
  if (quadratic_form(unknown, slopes) > kLeastShareInDirection * slopes.squaredNorm())
    return kUnbounded;
  return std::sqrt(quadratic_form(covariance, slopes) + quadratic_form(weak_covariance, slopes));
}

void Estimate::transfer(Archive& archive) {
  archive(standard_errors, information, flat, covariance, weak_covariance, unknown, maximum,
          monte_carlo_errors, information_error, overlooked, flat_slope, flat_noise);
}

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
  VectorXd at = VectorXd::Zero(size);
  Sample mean(size);
  for (const auto& [weights, sample, share] : entries_) {
    at += share * weights;
    mean.mean.score += share * sample.mean.score;
    mean.mean.information += share * sample.mean.information;
    mean.fisher += share * sample.fisher;
  }
  Estimate result(
      at, mean.mean.score, mean.mean.information,
      [&](const VectorXd& v) {
        return error_of([&](const Sample::Chain& chain) { return v.dot(chain.score); });
      },
      [&](const VectorXd& v) {
        return error_of(
            [&](const Sample::Chain& chain) { return quadratic_form(chain.information, v); });
      });
  result.fisher = mean.fisher.diagonal();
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
