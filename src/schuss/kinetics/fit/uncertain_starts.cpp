#include "schuss/kinetics/fit/uncertain_starts.h"

namespace schuss::kinetics {
namespace {

// By Metropolis steps of every length up to the size of the counts.
std::vector<std::vector<double>> prior_draws(const Problem& problem, const Stretch& stretch,
                                             std::size_t count, Random& random) {
  const std::vector<double>& guess = stretch.trajectory->start;
  if (stretch.start_pattern == nullptr) return {guess};
  const Moves& moves = stretch.start_pattern->open;
  const double longest = 2 * std::ranges::max(guess) + 2;
  std::vector<std::vector<double>> draws;
  draws.reserve(count);
  std::vector<double> state = guess;
  for (std::size_t step = 1; draws.size() < count; ++step) {
    const double times =
        std::floor(std::pow(longest, random.uniform())) * (random.below(2) == 0 ? 1 : -1);
    std::vector<double> next = state;
    for (const auto& [r, firings] :
         moves.all[random.below(static_cast<std::uint32_t>(moves.all.size()))]) {
      for (const auto& [s, by] : problem.network.reactions[r].changes) {
        next[s] += times * firings * by;
      }
    }
    double log_odds = 0;
    for (std::size_t s = 0; s < next.size(); ++s) {
      log_odds +=
          next[s] < 0 ? -HUGE_VAL : (next[s] - state[s]) * stretch.trajectory->log_prior_slope(s);
    }
    if (std::log(1 - random.uniform()) < log_odds) state = std::move(next);
    if (step % (16 * moves.basic) == 0) draws.push_back(state);
  }
  return draws;
}

}  // namespace

std::vector<std::vector<std::vector<double>>> draw_uncertain_starts(const Problem& problem,
                                                                    Random random) {
  const std::size_t count = std::max<std::size_t>(40'000 / problem.data.trajectories.size(), 2000);
  std::vector<std::vector<std::vector<double>>> starts;
  if (std::ranges::none_of(problem.stretches, &Stretch::start_pattern)) return starts;
  for (const Stretch& stretch : problem.stretches) {
    if (stretch.first == 0) starts.push_back(prior_draws(problem, stretch, count, random));
  }
  return starts;
}

}  // namespace schuss::kinetics
