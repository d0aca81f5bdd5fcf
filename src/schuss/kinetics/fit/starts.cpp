#include "schuss/kinetics/fit/starts.h"

#include "schuss/base/random.h"
#include "schuss/kinetics/fit/algebra.h"
#include "schuss/kinetics/paths/scorer.h"

namespace schuss::kinetics {
namespace {

class Balance {
 public:
  Balance(const Problem& problem, const std::vector<Path>& paths)
      : problem_(problem), paths_(paths), walker_(problem), scorer_(problem, walker_) {}

  Scorer::Sums sums_at(std::span<const double> weights) {
    scorer_.set_parameters(problem_.values_at(weights));
    Scorer::Sums sums = scorer_.zero_sums();
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      scorer_.score(problem_.stretches[i], paths_[i], sums);
    }
    return sums;
  }

  // For each reaction, the log of how many firings are expected for each one that the paths have.
  std::vector<double> excess(std::span<const double> weights) {
    Scorer::Sums sums = sums_at(weights);
    for (std::size_t r = 0; r < sums.expected.size(); ++r) {
      const double log = std::log(sums.expected[r] / (sums.firings[r] + 1));
      sums.expected[r] = std::isfinite(log) ? log : 0;
    }
    return sums.expected;
  }

  // Gauss-Newton steps, each the shortest that would remove the excess.
  std::vector<double> balanced(std::vector<double> weights) {
    constexpr double kNudge = 1e-4;
    const std::size_t size = weights.size();
    for (int round = 0; round < 40; ++round) {
      const std::vector<double> now = excess(weights);
      std::vector<std::vector<double>> slopes;
      for (std::size_t i = 0; i < size; ++i) {
        std::vector<double> nudged = weights;
        nudged[i] += kNudge;
        add_scaled(slopes.emplace_back(excess(nudged)), -1, now);
      }
      std::vector<double> normal;
      std::vector<double> pull;
      for (const std::vector<double>& row : slopes) {
        pull.push_back(dot(row, now) / kNudge);
        for (const auto& column : slopes) normal.push_back(dot(row, column) / (kNudge * kNudge));
      }
      const auto damped = [](const EigenPair& pair) { return 1 / (pair.value + 0.01); };
      const std::vector<double> step = times(recomposed(eigenpairs(normal), damped), pull);
      const double length = std::sqrt(dot(step, step));
      if (!(length > 0.05)) break;
      add_scaled(weights, -std::min(1.0, 4 / length), step);
    }
    return weights;
  }

 private:
  const Problem& problem_;
  const std::vector<Path>& paths_;
  Walker walker_;
  Scorer scorer_;
};

}  // namespace

StartingPoints starting_points(const Problem& problem, const std::vector<Path>& paths,
                               std::size_t count, std::uint64_t seed) {
  constexpr double kFarthest = 14;  // About a million times.
  std::vector<double> given;
  for (const std::size_t slot : problem.parameters) {
    given.push_back(std::log(problem.network.values[slot]));
  }
  Balance balance(problem, paths);
  const std::vector<double> centre = balance.balanced(given);
  StartingPoints points;
  for (std::size_t i = 0; i < given.size(); ++i) {
    points.first_was_moved |= std::abs(given[i] - centre[i]) > kFarthest;
  }
  // Rates far too high would fill the paths with firings that cancel, before they could come down.
  const Scorer::Sums sums = balance.sums_at(given);
  const auto total = [](const auto& x) { return std::accumulate(x.begin(), x.end(), 0.0); };
  points.first_was_moved |= !(total(sums.expected) < 200 * total(sums.firings) + 1e5);
  if (!points.first_was_moved) points.weights.push_back(given);
  points.weights.push_back(centre);
  Random random(seed, Purpose::kInitialWeights);
  while (points.weights.size() < count) {
    for (double& weight : points.weights.emplace_back(centre)) weight += random.uniform(-1.5, 1.5);
  }
  points.weights.resize(count);
  return points;
}

Gap likelihood_gap(Chains& chains, const std::vector<double>& from, const std::vector<double>& to,
                   std::size_t sweeps) {
  constexpr int kPanels = 12;
  std::vector<double> line = to;
  add_scaled(line, -1, from);
  double ways[2] = {};
  double variance = 0;
  double by_trapezia = 0;
  for (const int way : {0, 1}) {
    for (int i = 0; i <= kPanels; ++i) {
      std::vector<double> at = from;
      add_scaled(at, static_cast<double>(way == 0 ? i : kPanels - i) / kPanels, line);
      at = chains.within_reach(at);
      chains.run(at, sweeps);  // To catch up with the new rates.
      const Sample sample = chains.run(at, sweeps);
      const double simpson = (i % kPanels == 0 ? 1.0 : i % 2 == 1 ? 4.0 : 2.0) / (3 * kPanels);
      ways[way] += simpson * dot(line, sample.mean.score);
      by_trapezia += (i % kPanels == 0 ? 0.25 : 0.5) / kPanels * dot(line, sample.mean.score);
      variance += simpson * simpson * form(line, sample.scatter, line) / (4 * kChains);
    }
  }
  const double gap = (ways[0] + ways[1]) / 2;
  return {gap, std::max({std::sqrt(variance), std::abs(ways[0] - ways[1]) / 4,
                         std::abs(gap - by_trapezia) / 2})};
}

}  // namespace schuss::kinetics
