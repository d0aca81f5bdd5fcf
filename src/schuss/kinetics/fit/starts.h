// Where descents start, and how their ends compare.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/kinetics/paths/chains.h"

namespace schuss::kinetics {

struct StartingPoints {
  std::vector<std::vector<double>> weights;
  bool first_was_moved = false;  ///< Whether the network's values were too far off to sample with.
};

/// The first is the network's own values. The second is scaled so that each reaction is expected to
/// fire about as often as in `paths`, and the rest lie at random around that.
StartingPoints starting_points(const Problem& problem, const std::vector<Path>& paths,
                               std::size_t count, std::uint64_t seed);

struct Gap {
  double value = 0;
  double error = 0;  ///< Monte Carlo.
};

/// The log-likelihood at `to` less that at `from`, by integrating the gradient on the line between.
/// The chains go there and back, so that their lag cancels.
Gap likelihood_gap(Chains& chains, const std::vector<double>& from, const std::vector<double>& to,
                   std::size_t sweeps);

}  // namespace schuss::kinetics
