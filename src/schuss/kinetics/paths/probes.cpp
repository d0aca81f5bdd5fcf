#include "schuss/kinetics/paths/probes.h"

#include "schuss/kinetics/paths/jump.h"

namespace schuss::kinetics {

Probes::Probes(const Problem& problem, Scorer& scorer)
    : problem_(problem), scorer_(scorer), sums_(scorer.zero_sums()) {
  jumped_.firings.resize(1);
  Index controls = 0;
  for (const auto& steps : std::span(problem.closed.all).first(problem.closed.basic)) {
    std::vector<Index>& used = parameters_.emplace_back();
    for (Index p = 0; p < problem.size(); ++p) {
      const auto uses = [&](const Moves::Step& step) {
        return problem.hazards.formula(step.reaction).uses(problem.parameters.slots()[p]);
      };
      if (std::ranges::any_of(steps, uses)) used.push_back(p);
    }
    controls += 1 + std::ssize(used);
  }
  imbalance_ = {VectorXd::Zero(controls), MatrixXd::Zero(controls, problem.size())};
}

// In a short path, little of the noise that the controls leave is the probes' own.
std::size_t Probes::count_for(std::size_t firings) {
  return std::clamp<std::size_t>(firings / 6, 1, 4);
}

// The log-odds of a jump are nearly a sum of one term for each firing's time. So the probes take
// each time from evenly spaced places, whose errors cancel as those of independent draws would not.
const Imbalance& Probes::weigh(const Stretch& stretch, const Path& path, const VectorXd& score,
                               double log_density, Random& random) {
  const std::size_t probes = count_for(path.firings[0].size());
  const double share = 1 / static_cast<double>(probes);
  imbalance_.controls.setZero();
  imbalance_.drifts.setZero();
  jumped_.start = path.start;
  Index control = 0;
  for (std::size_t i = 0; i < parameters_.size(); control += 1 + std::ssize(parameters_[i++])) {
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
      const VectorXd& after = scorer_.score(stretch, jumped_, sums_);
      const double chance = 1 / (1 + std::exp(-sums_.log_density));
      if (!(chance > 0)) continue;
      const double amount = share * sign * chance;
      add(control, amount, score, after);
      for (Index next = control + 1; const Index p : parameters_[i]) {
        add(next++, amount * (score[p] + after[p]) / 2, score, after);
      }
    }
  }
  return imbalance_;
}

void Probes::add(Index control, double amount, const VectorXd& before, const VectorXd& after) {
  imbalance_.controls[control] += amount;
  imbalance_.drifts.row(control) += amount / 2 * (after - before).transpose();
}

}  // namespace schuss::kinetics
