#include "schuss/kinetics/fit/ridge.h"

#include "schuss/kinetics/fit/profile.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

struct RidgePoint {
  VectorXd weights;
  double root;  // Of twice the drop in log-likelihood.
};

// The longest axis of the covariance that several weights share, if it is far longer than another.
std::optional<VectorXd> ridge_direction(const Estimate& estimate) {
  const Spectrum spectrum(estimate.covariance + estimate.weak_covariance);
  const double shortest = 1 / Spectrum(estimate.information).values.maxCoeff();
  for (Index i = spectrum.values.size(); i-- > 0;) {
    if (spectrum.values[i] < std::max(0.02, 40 * shortest)) break;
    if (spectrum.vectors.col(i).cwiseAbs2().maxCoeff() < 0.85) return spectrum.vectors.col(i);
  }
  return std::nullopt;
}

// Each point of the ridge leaves some room across it.
MatrixXd intervals_along(const Parameters& parameters, const Answer& answer,
                         const VectorXd& direction, std::span<const RidgePoint> points,
                         double cutoff) {
  const MatrixXd covariance = answer.estimate.covariance + answer.estimate.weak_covariance;
  const MatrixXd across =
      covariance - quadratic_form(covariance, direction) * direction * direction.transpose();
  const std::vector<Output> results = parameters.results();
  MatrixXd ends = answer.intervals;
  for (Index i = 0; i < ends.cols(); ++i) {
    const Expression formula = parameters.of_weights(results[i].value);
    const VectorXd slopes = parameters.gradient(formula, answer.weights);
    if (std::isinf(answer.estimate.standard_error_along(slopes))) continue;
    const double variance = std::max(quadratic_form(across, slopes), 1e-300);
    const bool is_decided = variance < 0.3 * quadratic_form(covariance, slopes);
    if (is_decided) ends.col(i).setConstant(parameters.evaluate(formula, answer.weights));
    if (ends.col(i).hasNaN()) continue;
    for (const auto& [weights, root] : points) {
      const VectorXd step = across * slopes * std::sqrt((cutoff * cutoff - root * root) / variance);
      ends(0, i) = std::min(ends(0, i), parameters.evaluate(formula, weights - step));
      ends(1, i) = std::max(ends(1, i), parameters.evaluate(formula, weights + step));
    }
  }
  return ends;
}

}  // namespace

std::optional<VectorXd> follow_ridge(Likelihood& likelihood, const Refinement& search,
                                     Answer& answer, double most_work) {
  constexpr int kMostStrides = 6;
  constexpr int kPartsOfStride = 8;
  const std::optional<VectorXd> direction = ridge_direction(answer.estimate);
  const Measured top = answer.likelihood.log_likelihood;
  if (!direction || !answer.converged || !std::isfinite(top.value)) return std::nullopt;
  const double cutoff = interval_cutoff(likelihood.data(), answer.weights.size());
  std::vector<RidgePoint> points;
  for (const double sign : {1, -1}) {
    const double work_before = likelihood.work();
    Refinement walker = search;
    RidgePoint last = {answer.weights, 0};
    for (int strides = 0; last.root < cutoff; ++strides) {
      if (strides == kMostStrides || likelihood.work() > work_before + most_work / 2) {
        answer.is_on_open_ridge = true;
        break;
      }
      const VectorXd weights = walker.stride_along(sign * *direction);
      const Measured gain =
          likelihood.measure(weights, 0.12, most_work / 30, top.value - 4).log_likelihood - top;
      if (sure_gain(gain) > 0.1) return weights;
      const RidgePoint next = {weights, std::sqrt(std::clamp(-2 * gain.value, 0.0, 25.0))};
      const double share = next.root < cutoff ? 1 : (cutoff - last.root) / (next.root - last.root);
      for (int part = 0; part <= kPartsOfStride; ++part) {
        const double t = share * part / kPartsOfStride;
        points.push_back({last.weights + t * (next.weights - last.weights),
                          std::min(std::lerp(last.root, next.root, t), cutoff)});
      }
      last = next;
    }
  }
  answer.intervals = intervals_along(likelihood.parameters(), answer, *direction, points, cutoff);
  return std::nullopt;
}

}  // namespace schuss::kinetics
