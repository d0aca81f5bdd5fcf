#include "schuss/kinetics/fit/damped_newton.h"

#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

// Added to the curvature, so that a rate which the data barely constrain moves gently.
constexpr double kRidge = 0.25;
constexpr double kLongestStep = 1;    // In any log-rate.
constexpr double kFreshShare = 0.25;  // Of a new sample in the moving averages.

MatrixXd with_ridge(MatrixXd square) {
  square.diagonal().array() += kRidge;
  return square;
}

}  // namespace

DampedNewton::DampedNewton(PathObjective& objective)
    : objective_(objective),
      observed_(MatrixXd::Zero(objective.size(), objective.size())),
      scatter_(observed_) {}

void DampedNewton::apply(const Update& update) {
  Eigen::Map<Eigen::VectorXf> weights(update.weights.data(), objective_.size());
  Eigen::Map<Eigen::VectorXf> gradient(update.gradient.data(), objective_.size());
  const VectorXd step = step_for(-gradient.cast<double>(), update.index == 0);
  gradient.setZero();
  weights =
      objective_.chains().within_reach(weights.cast<double>() + update.gain * step).cast<float>();
}

VectorXd DampedNewton::step_for(const VectorXd& score, bool first) {
  const Sample& sample = objective_.sample();
  const Spectrum fisher(with_ridge(sample.fisher));
  const MatrixXd whiten =
      fisher.with_values(fisher.values.cwiseMax(kRidge).cwiseSqrt().cwiseInverse());
  const auto blend = [&](MatrixXd& mean, const MatrixXd& fresh) {
    const MatrixXd half = whiten.lazyProduct(fresh);
    mean += (first ? 1 : kFreshShare) * (half.lazyProduct(whiten) - mean);
  };
  blend(observed_, with_ridge(sample.mean.information));
  blend(scatter_, sample.scatter);

  // For each direction: its curvature, and the least that noise and the chains' lag allow.
  const Spectrum directions(observed_);
  const auto sweeps = static_cast<double>(objective_.sweeps_per_update());
  VectorXd curvatures = directions.values;
  VectorXd floors(score.size());
  for (Index i = 0; i < score.size(); ++i) {
    const double scatter = std::max(quadratic_form(scatter_, directions.vectors.col(i)), 0.0);
    // Control variates cancel the chains' lag as they do their noise.
    const double lag = 3 / sweeps * std::min(1.0, std::sqrt(scatter * sweeps));
    curvatures[i] += scatter;
    // Where all paths have one score there is no scatter, and damping must still shorten the step.
    floors[i] = std::clamp(std::max(scatter + 0.5 * std::sqrt(scatter / kChains), lag), 1e-9, 1.0);
  }

  const MatrixXd axes = whiten.lazyProduct(directions.vectors);
  const VectorXd slopes = axes.transpose().lazyProduct(score);
  for (double damping = 1;; damping *= 1.5) {
    const VectorXd damped = curvatures.cwiseMax(damping * floors);
    VectorXd step = axes * VectorXd(slopes.cwiseQuotient(damped));
    if ((step.array().abs() > kLongestStep).any()) continue;
    objective_.set_noise_limited(damping == 1 && damped[0] > 1.5 * directions.values[0]);
    return step;
  }
}

void DampedNewton::list_state(State& state) {
  state.add("observed_information", std::span(observed_.data(), observed_.size()));
  state.add("score_scatter", std::span(scatter_.data(), scatter_.size()));
}

}  // namespace schuss::kinetics
