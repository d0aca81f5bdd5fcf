#include "schuss/kinetics/paths/probes.h"

#include "schuss/kinetics/paths/jump.h"

namespace schuss::kinetics {

Probes::Probes(const Problem& problem, Scorer& scorer)
    : problem_(problem), scorer_(scorer), sums_(scorer.zero_sums()) {
  jumped_.firings.resize(1);
  std::size_t controls = 0;
  for (const auto& steps : std::span(problem.closed.all).first(problem.closed.basic)) {
    std::vector<std::size_t>& used = parameters_.emplace_back();
    for (std::size_t p = 0; p < problem.parameters.size(); ++p) {
      const auto uses = [&](const Moves::Step& step) {
        return problem.hazards.formula(step.reaction).uses(problem.parameters[p]);
      };
      if (std::ranges::any_of(steps, uses)) used.push_back(p);
    }
    controls += 1 + used.size();
  }
  imbalance_ = {std::vector<double>(controls),
                std::vector<double>(problem.parameters.size() * controls)};
}

// In a short path, little of the noise that the controls leave is the probes' own.
std::size_t Probes::count_for(std::size_t firings) {
  return std::clamp<std::size_t>(firings / 6, 1, 4);
}

// The log-odds of a jump are nearly a sum of one term for each firing's time. So the probes take
// each time from evenly spaced places, whose errors cancel as those of independent draws would not.
const Imbalance& Probes::weigh(const Stretch& stretch, const Path& path,
                               std::span<const double> score, double log_density, Random& random) {
  const std::size_t probes = count_for(path.firings[0].size());
  const double share = 1 / static_cast<double>(probes);
  std::ranges::fill(imbalance_.controls, 0);
  std::ranges::fill(imbalance_.drifts, 0);
  jumped_.start = path.start;
  for (std::size_t i = 0, control = 0; i < parameters_.size();
       control += 1 + parameters_[i++].size()) {
    offsets_.clear();
    for (std::size_t probe = 0; probe < 2 * probes; ++probe) {
      const int sign = probe < probes ? 1 : -1;
      std::size_t used = 0;
      const auto uniform = [&] {
        if (used == offsets_.size()) offsets_.push_back(random.uniform());
        return std::fmod(offsets_[used++] + share * static_cast<double>(probe), 1);
      };
      jumped_.firings[0] = path.firings[0];
      const double odds = jump(jumped_.firings[0], stretch.intervals[0].duration,
                               problem_.closed.all[i], sign, 0, problem_.effects.size(), uniform);
      if (odds == kImpossible) continue;
      sums_.log_density = odds - log_density;
      const std::span<const double> after = scorer_.score(stretch, jumped_, sums_);
      const double chance = 1 / (1 + std::exp(-sums_.log_density));
      if (!(chance > 0)) continue;
      const double amount = share * sign * chance;
      add(control, amount, score, after);
      for (std::size_t next = control + 1; const std::size_t p : parameters_[i]) {
        add(next++, amount * (score[p] + after[p]) / 2, score, after);
      }
    }
  }
  return imbalance_;
}

void Probes::add(std::size_t control, double amount, std::span<const double> before,
                 std::span<const double> after) {
  imbalance_.controls[control] += amount;
  for (std::size_t p = 0; p < before.size(); ++p) {
    imbalance_.drifts[p * controls() + control] += amount * (after[p] - before[p]) / 2;
  }
}

}  // namespace schuss::kinetics
