#include "schuss/kinetics/fit/local_search.h"

#include "schuss/kinetics/fit/ascent.h"
#include "schuss/kinetics/fit/damped_newton.h"

namespace schuss::kinetics {
namespace {

constexpr int kPanels = 12;  // Of Simpson's rule, on the line between two sets of weights.

}  // namespace

LocalSearch::LocalSearch(const Problem& problem, const std::vector<Path>& paths, std::uint64_t seed,
                         std::uint32_t stream, ThreadPool& pool)
    : problem_(problem),
      pool_(pool),
      chains_(problem, paths, seed, stream, pool),
      objective_(problem, chains_),
      weights_(problem.parameters.given()) {}

void LocalSearch::start_at(const VectorXd& weights, double most_work) {
  weights_ = chains_.within_reach(weights);
  const auto is_long = [](const Stretch& stretch) { return stretch.intervals.size() > 1; };
  const int rounds = std::ranges::any_of(problem_.stretches, is_long) ? 100 : 5;
  for (int i = 0; i < rounds && chains_.work() < most_work; ++i) chains_.run(weights_, 2);
}

bool LocalSearch::minimize(const Goal& goal, const Observers& observers,
                           const Checkpoints& checkpoints, State::Encoded context) {
  objective_.pursue(goal, std::move(context));
  const TrainerOptions options = {
      .lr = 1,
      .batch_size = kChains,
      .average_decay = goal.decay,
      .epochs = 500,
      .rule = [&](const Layout& /*layout*/) { return std::make_unique<DampedNewton>(objective_); }};
  weights_ = chains_.within_reach(weights_);
  return descend(objective_, options, weights_, pool_, observers, checkpoints);
}

// Nearby, the information tells the gain. Further off there are two estimates with opposite
// strengths. A particle filter needs runs that come near every observation.
// Integrating the gradient needs chains that keep up, which is hardest when counts are small.
Comparison LocalSearch::compare(const VectorXd& other, Likelihood& likelihood, double most_work) {
  constexpr double kPreciseEnough = 0.25;
  const VectorXd step = other - weights_;
  const double drop = quadratic_form(objective_.estimate().information, step) / 2;
  if ((step.array().abs() < 1).all() && drop < 2) return {{-std::max(drop, 0.0)}, true};

  const auto measure = [&](const VectorXd& at, double floor) {
    return likelihood.measure(at, kPreciseEnough / 2, kFilterWorkInUnit * most_work / 4, floor)
        .log_likelihood;
  };
  const Measured here = measure(weights_, -HUGE_VAL);
  const Measured filtered =
      std::isfinite(here.value) ? measure(other, here.value - 5) - here : here;
  if (filtered.error < std::max(kPreciseEnough, std::abs(filtered.value) / 3)) return {filtered};
  const Measured integrated = integrated_gain(other, sweeps_at_each_point(most_work));
  // The integral's error leaves out what slow chains hide, so it has to be clearly the smaller.
  return {filtered.error < 3 * integrated.error ? filtered : integrated};
}

// Of the integral.
std::size_t LocalSearch::sweeps_at_each_point(double most_work) const {
  return static_cast<std::size_t>(
      std::clamp(most_work / (4 * (kPanels + 1)) / chains_.work_per_sweep(), 1.0,
                 20.0 + static_cast<double>(objective_.sweeps_per_update())));
}

// Thermodynamic integration. The chains go there and back, so that their lag cancels.
Measured LocalSearch::integrated_gain(const VectorXd& other, std::size_t sweeps) {
  const VectorXd line = other - weights_;
  double ways[2] = {};
  double variance = 0;
  double by_trapezia = 0;
  for (const int way : {0, 1}) {
    for (int i = 0; i <= kPanels; ++i) {
      const double share = static_cast<double>(way == 0 ? i : kPanels - i) / kPanels;
      const VectorXd at = chains_.within_reach(weights_ + share * line);
      chains_.run(at, sweeps);  // To catch up with the new rates.
      const Sample sample = chains_.run(at, sweeps);
      const double slope = line.dot(sample.mean.score);
      const double simpson = (i % kPanels == 0 ? 1.0 : i % 2 == 1 ? 4.0 : 2.0) / (3 * kPanels);
      ways[way] += simpson * slope;
      by_trapezia += (i % kPanels == 0 ? 0.25 : 0.5) / kPanels * slope;
      variance += simpson * simpson * quadratic_form(sample.scatter, line) / (4 * kChains);
    }
  }
  const double gain = (ways[0] + ways[1]) / 2;
  return {gain, std::max({std::sqrt(variance), std::abs(ways[0] - ways[1]) / 4,
                          std::abs(gain - by_trapezia) / 2})};
}

void LocalSearch::refuse_negative_rates() {
  constexpr int kLooks = 8;
  for (int i = 0; i < kLooks; ++i) {
    chains_.run(chains_.within_reach(weights_), 1);
    chains_.refuse_negative_rates(weights_);
  }
}

void LocalSearch::transfer(Archive& archive) {
  archive(weights_);
  chains_.transfer(archive);
  objective_.transfer(archive);
}

}  // namespace schuss::kinetics
