#include "schuss/kinetics/fit/profile.h"

#include <limits>

namespace schuss::kinetics {

// Fitted parameters absorb some of the noise, so with few values 1.96 is too low. This is the
// cutoff that is exact for a linear regression of unknown variance (Bates and Watts 1988).
double interval_cutoff(const Observations& data, Index parameters) {
  std::ptrdiff_t values = 0;
  for (const Trajectory& trajectory : data.trajectories) {
    for (const Observation& each : trajectory.observations) {
      values +=
          std::ranges::count_if(each.counts, is_seen) + std::ranges::count_if(each.views, is_seen);
    }
  }
  const double freedom = std::max(static_cast<double>(values - parameters), 5.0);
  const double t = kIntervalErrors + 2.37 / freedom + 2.82 / (freedom * freedom);  // Student's.
  return std::sqrt((freedom + static_cast<double>(parameters)) * std::log1p(t * t / freedom));
}

// It walks along the ridge on which the other parameters are at their best, until the root of twice
// the drop is the cutoff. Where the surface ends first, that root is taken to go on as it has so
// far.
MatrixXd profile_intervals(const Parameters& parameters, const Observations& data,
                           const Surface& surface, const Frame& frame, const VectorXd& peak,
                           const Estimate& estimate) {
  constexpr double kStride = 0.1;    // In standard errors.
  constexpr double kFarthest = 2.4;  // In the frame.
  const double cutoff = interval_cutoff(data, parameters.size());
  const MatrixXd inverse = frame.inverse_jacobian(peak);
  const MatrixXd half = inverse.lazyProduct(estimate.covariance);
  const MatrixXd covariance = half.lazyProduct(inverse.transpose());
  const auto end_of = [&](const Expression& formula, double sign) {
    VectorXd x = peak;
    VectorXd ahead;
    double root = 0;
    double walked = 0;
    while (root < cutoff && x.cwiseAbs().maxCoeff() < kFarthest && walked < 2 * cutoff) {
      const VectorXd slopes =
          frame.jacobian(x).transpose() * parameters.gradient(formula, frame.weights_at(x));
      ahead = sign * covariance * slopes / std::sqrt(quadratic_form(covariance, slopes));
      x += kStride * ahead;
      const VectorXd slope = surface.slope(x);
      const VectorXd sideways = (covariance * slope - ahead.dot(slope) * ahead) / 2;
      if (surface.value(x + sideways) > surface.value(x)) x += sideways;
      root = std::sqrt(2 * std::max(surface.value(peak) - surface.value(x), 0.0));
      walked += kStride;
    }
    const double whole = walked * std::min(cutoff / root, 1.5);
    return parameters.evaluate(formula, frame.weights_at(x + (whole - walked) * ahead));
  };
  const std::vector<Output> results = parameters.results();
  MatrixXd ends =
      MatrixXd::Constant(2, std::ssize(results), std::numeric_limits<double>::quiet_NaN());
  for (Index i = 0; i < ends.cols(); ++i) {
    const Expression formula = parameters.of_weights(results[i].value);
    const VectorXd slopes = parameters.gradient(formula, estimate.maximum);
    if (quadratic_form(estimate.flat, slopes) < kLeastShareInDirection * slopes.squaredNorm() &&
        estimate.standard_error_along(slopes) < slopes.norm() && !slopes.isZero(0)) {
      ends.col(i) << end_of(formula, -1), end_of(formula, 1);
    }
  }
  return ends;
}

}  // namespace schuss::kinetics
