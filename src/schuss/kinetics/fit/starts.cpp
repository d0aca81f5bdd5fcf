#include "schuss/kinetics/fit/starts.h"

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/scorer.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

class Balance {
 public:
  Balance(const Problem& problem, const std::vector<Path>& paths)
      : problem_(problem), paths_(paths), walker_(problem), scorer_(problem, walker_) {}

  Scorer::Sums sums_at(const VectorXd& weights) {
    scorer_.set_parameters(problem_.parameters.values_at(weights));
    Scorer::Sums sums = scorer_.zero_sums();
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      scorer_.score(problem_.stretches[i], paths_[i], sums);
    }
    return sums;
  }

  // For each reaction, the log of how many firings are expected for each one that the paths have.
  VectorXd excess(const VectorXd& weights) {
    Scorer::Sums sums = sums_at(weights);
    for (Index r = 0; r < sums.expected.size(); ++r) {
      const double log = std::log(sums.expected[r] / (sums.firings[r] + 1));
      sums.expected[r] = std::isfinite(log) ? log : 0;
    }
    return sums.expected;
  }

  // Gauss-Newton steps, each the shortest that would remove the excess.
  VectorXd balanced(VectorXd weights) {
    constexpr double kNudge = 1e-4;
    for (int round = 0; round < 40; ++round) {
      const VectorXd now = excess(weights);
      MatrixXd slopes(weights.size(), now.size());
      for (Index i = 0; i < weights.size(); ++i) {
        VectorXd nudged = weights;
        nudged[i] += kNudge;
        slopes.row(i) = (excess(nudged) - now) / kNudge;
      }
      const Spectrum normal(slopes.lazyProduct(slopes.transpose()));
      const VectorXd pull = slopes * now;
      const VectorXd step = normal.with_values(1 / (normal.values.array() + 0.01)) * pull;
      if (!(step.norm() > 0.05)) break;
      weights -= std::min(1.0, 4 / step.norm()) * step;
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
  const VectorXd given = problem.parameters.given();
  Balance balance(problem, paths);
  const VectorXd centre = balance.balanced(given);
  // Rates far too high would fill the paths with firings that cancel, before they could come down.
  const Scorer::Sums sums = balance.sums_at(given);
  StartingPoints points;
  points.first_was_moved = ((given - centre).array().abs() > kFarthest).any() ||
                           !(sums.expected.sum() < 200 * sums.firings.sum() + 1e5);
  if (!points.first_was_moved) points.weights.push_back(given);
  points.weights.push_back(centre);
  // The first paths have the fewest firings that the counts allow. If a species is hidden, that may
  // be far too few, and rates around `centre` alone would miss the peaks at higher ones.
  bool hidden = false;
  for (std::size_t s = 0; s < problem.network.species; ++s) hidden |= !problem.data.has(s);
  Random random(seed, Purpose::kInitialWeights);
  while (points.weights.size() < count) {
    const bool near_given = hidden && !points.first_was_moved && points.weights.size() % 2 == 1;
    VectorXd point = near_given ? given : centre;
    for (double& weight : point) weight += random.uniform(-1.5, 1.5);
    points.weights.push_back(std::move(point));
  }
  points.weights.resize(count);
  return points;
}

std::vector<VectorXd> fast_starting_points(const std::vector<VectorXd>& points, std::size_t count,
                                           std::uint64_t seed) {
  const double boost = std::log(100.0);
  Random random(seed, Purpose::kInitialWeights, 1);
  std::vector<VectorXd> fast;
  // They come in pairs, of which one speeds up the rates that the other does not.
  for (std::size_t i = 0; fast.size() < count; ++i) {
    VectorXd one = points[i % points.size()];
    VectorXd other = one;
    for (Index j = 0; j < one.size(); ++j) (random.below(2) == 0 ? one : other)[j] += boost;
    fast.insert(fast.end(), {one, other});
  }
  return fast;
}

}  // namespace schuss::kinetics
