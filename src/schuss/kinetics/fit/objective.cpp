#include "schuss/kinetics/fit/objective.h"

#include "schuss/kinetics/fit/algebra.h"

namespace schuss::kinetics {
namespace {

// Added to the curvature, so that a rate which the data barely constrain moves gently.
constexpr double kRidge = 0.25;
constexpr double kLongestStep = 1;
// Batches grow by this at each update while noise is what holds the descent up. The moving average
// then weighs updates nearly by their sweeps, and still forgets where it started.
constexpr double kGrowth = 1.12;
// A descent that needs no more sweeps than this in an update has too little noise to repay
// controls.
constexpr double kSweepsWorthControls = 16;

std::vector<double> with_ridge(std::vector<double> square, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) square[i * size + i] += kRidge;
  return square;
}

void blend(std::vector<double>& mean, const std::vector<double>& fresh) {
  if (mean.empty()) mean = fresh;
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += 0.25 * (fresh[i] - mean[i]);
}

}  // namespace

PathObjective::PathObjective(const Problem& problem, Chains& chains)
    : chains_(chains), size_(problem.parameters.size()) {
  layout_.add({"log_rates", {size_}, Role::kBias});
}

TrainerOptions PathObjective::pursue(const Goal& goal) {
  goal_ = goal;
  work_before_ = chains_.work();
  evidence_ = Evidence(goal.decay);
  reached_goal_ = false;
  // With no memory and no damping of its own, the rule steps by curvature^-1 gradient.
  return {.optimizer = "second-order",
          .lr = 1e9,
          .beta2 = 0,
          .batch_size = kChains,
          .average_decay = goal.decay,
          .epochs = 500};
}

double PathObjective::add_gradient(std::span<const float> weights, const Batch& /*batch*/,
                                   float scale, std::span<float> target) {
  const std::vector<double>& at = trace_.emplace_back(weights.begin(), weights.begin() + size_);
  sample_ = chains_.run(at, sweeps_per_update());
  evidence_.add(at, sample_);
  for (std::size_t i = 0; i < size_; ++i)
    target[i] -= scale * static_cast<float>(sample_.mean.score[i]);
  return -sample_.log_density;
}

// A step by the Fisher information of whole paths is EM, which is safe but crawls when the paths
// know far more than the data do. Newton's step is quick, but needs chains that have caught up with
// the weights and a precise information. So each direction goes as far towards Newton's step as the
// scatter between the chains allows.
void PathObjective::add_curvature(std::span<const float> /*weights*/, const Batch& /*batch*/,
                                  std::span<double> target) {
  const std::vector<EigenPair> fisher = eigenpairs(with_ridge(sample_.fisher, size_));
  const auto root_of = [](const EigenPair& pair) {
    return std::sqrt(std::max(pair.value, kRidge));
  };
  const std::vector<double> root = recomposed(fisher, root_of);
  const std::vector<double> unroot = recomposed(fisher, [&](auto& p) { return 1 / root_of(p); });
  blend(observed_, sandwich(unroot, with_ridge(sample_.mean.information, size_)));
  blend(scatter_, sandwich(unroot, sample_.scatter));

  const std::vector<EigenPair> directions = eigenpairs(observed_);
  const std::vector<double> score = times(unroot, sample_.mean.score);
  for (double caution = 1;; caution *= 1.5) {
    const auto curvature = [&](const EigenPair& pair) {
      const double scatter = std::max(form(pair.vector, scatter_, pair.vector), 0.0);
      // Controls cancel the chains' lag as they do their noise.
      const double lag = 3 / sweeps_ * std::min(1.0, std::sqrt(scatter * sweeps_));
      const double least = std::max(scatter + 0.5 * std::sqrt(scatter / kChains), lag);
      // Where all paths have one score there is no scatter, and caution must still shorten the
      // step.
      return std::max(pair.value + scatter, caution * std::clamp(least, 1e-9, 1.0));
    };
    const auto inverse = recomposed(directions, [&](auto& pair) { return 1 / curvature(pair); });
    const std::vector<double> step = times(unroot, times(inverse, score));
    if (std::ranges::any_of(step, [](double x) { return std::abs(x) > kLongestStep; })) continue;

    held_back_ = caution == 1 && curvature(directions[0]) > 1.5 * directions[0].value;
    const std::vector<double> square = sandwich(root, recomposed(directions, curvature));
    for (std::size_t i = 0; i < size_; ++i) {
      add_scaled(target.subspan(i * layout_.size(), size_), 1,
                 std::span(square).subspan(i * size_));
    }
    return;
  }
}

void PathObjective::finish_step(std::span<float> weights) {
  std::ranges::copy(chains_.within_reach({weights.begin(), weights.begin() + size_}),
                    weights.begin());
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
  bool arrived = estimate_.level;
  for (std::size_t i = 0; i < size_; ++i) {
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
  if (!precise || held_back_) sweeps_ *= kGrowth;
  if (sweeps_ > kSweepsWorthControls) chains_.use_controls();
  reached_goal_ = precise && arrived;
  return evidence_.updates() >= kLeastUpdates && (reached_goal_ || work > goal_.most_work);
}

}  // namespace schuss::kinetics
