// Where searches start.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

struct StartingPoints {
  std::vector<VectorXd> weights;
  bool first_was_moved = false;  ///< Whether the network's values were too far off to sample with.
};

/// The first is the network's own values. The second is scaled so that each reaction is expected to
/// fire about as often as in `paths`, and the rest lie at random around that or, if a
/// species is hidden, around each of the two in turn.
StartingPoints starting_points(const Problem& problem, const std::vector<Path>& paths,
                               std::size_t count, std::uint64_t seed);

/// Each of the `points` in turn, with about half of its rates a hundred times as fast. Only the
/// exact likelihood can be climbed from there.
std::vector<VectorXd> fast_starting_points(const std::vector<VectorXd>& points, std::size_t count,
                                           std::uint64_t seed);

}  // namespace schuss::kinetics
