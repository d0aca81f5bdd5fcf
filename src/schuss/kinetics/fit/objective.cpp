#include "schuss/kinetics/fit/objective.h"

namespace schuss::kinetics {
namespace {

// Batches grow by this at each update while noise is what holds the search up. The moving average
// then weighs updates nearly by their sweeps, and still forgets where it started.
constexpr double kGrowth = 1.12;
// A search that needs no more sweeps than this in an update has too little noise to repay
// controls.
constexpr double kSweepsWorthControls = 16;

}  // namespace

PathObjective::PathObjective(const Problem& problem, Chains& chains)
    : chains_(chains), size_(problem.size()), sample_(size_), estimate_(size_) {
  layout_.add({"log_rates", {problem.parameters.slots().size()}, Role::kBias});
}

void PathObjective::pursue(const Goal& goal, State::Encoded context) {
  goal_ = goal;
  context_ = std::move(context);
  work_before_ = chains_.work();
  evidence_ = Evidence(goal.decay);
  trace_.clear();
  reached_goal_ = false;
}

double PathObjective::add_gradient(std::span<const float> weights, const Batch& /*batch*/,
                                   float scale, std::span<float> target) {
  const VectorXd& at =
      trace_.emplace_back(Eigen::Map<const Eigen::VectorXf>(weights.data(), size_).cast<double>());
  sample_ = chains_.run(at, sweeps_per_update());
  evidence_.add(at, sample_);
  Eigen::Map<Eigen::VectorXf>(target.data(), size_) -= scale * sample_.mean.score.cast<float>();
  return -sample_.log_density;
}

bool PathObjective::converged(std::span<const float> weights) {
  constexpr std::size_t kLeastUpdates = 8;
  estimate_ = evidence_.estimate();
  const double work = chains_.work() - work_before_;
  const bool patient = work < goal_.patience;
  const double slack = work < goal_.cheap_work ? 0.25 : 1;
  const double precision = slack * goal_.precision;
  bool precise = patient ? estimate_.information_error <= slack * goal_.information_error
                         : estimate_.overlooked < kWeakInformation;
  precise &= estimate_.flat_noise <= goal_.flat_noise;
  bool arrived = estimate_.flat_slope < goal_.flat_slope;
  for (Index i = 0; i < size_; ++i) {
    const double error = std::min(estimate_.standard_errors[i], 3.0);
    double allowed = goal_.share * error;
    const double wanted = precision * std::max(1.0, error * error / 0.09);
    const double at_most_work = estimate_.monte_carlo_errors[i] * std::sqrt(work / goal_.most_work);
    if (patient || (work < goal_.most_work && at_most_work < 1.5 * wanted)) {
      allowed = std::min(allowed, wanted);
    }
    allowed = std::max(allowed, 1e-5);  // The weights are floats.
    precise &= estimate_.monte_carlo_errors[i] <= allowed;
    arrived &= std::abs(weights[i] - estimate_.maximum[i]) <= allowed / 2;
  }
  if (!precise || noise_limited_) sweeps_ *= kGrowth;
  if (sweeps_ > kSweepsWorthControls) chains_.use_controls();
  reached_goal_ = precise && arrived;
  return evidence_.updates() >= kLeastUpdates && (reached_goal_ || work > goal_.most_work);
}

void PathObjective::list_state(State& state) {
  state.add_encoded(Archive::part("chains", chains_));
  state.add_encoded(Archive::part("samples", *this));
  state.add_encoded(context_);
}

void PathObjective::transfer(Archive& archive) {
  archive(work_before_, sweeps_, reached_goal_);
  evidence_.transfer(archive, size_);
  archive.list(trace_, VectorXd::Zero(size_), [&](VectorXd& weights) { archive(weights); });
  archive.require(sweeps_ >= 1 && sweeps_ < 1e15 && trace_.size() == evidence_.updates());
  if (archive.is_loading() && !trace_.empty()) estimate_ = evidence_.estimate();
}

}  // namespace schuss::kinetics
