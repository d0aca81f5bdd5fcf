// A network and its data, laid out for sampling the paths between observations.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "schuss/kinetics/network/hazards.h"
#include "schuss/kinetics/network/observations.h"
#include "schuss/kinetics/network/parameters.h"
#include "schuss/kinetics/paths/lattice.h"

namespace schuss::kinetics {

/// Ways to change the numbers of firings that leave some counts as they are.
struct Moves {
  struct Step {
    std::uint32_t reaction;  ///< In a move's second interval, plus the number of reactions.
    int count;
  };
  std::vector<std::vector<Step>> all;
  std::size_t basic = 0;  ///< This many come first, and are a basis of short ones.
};

/// What is left free by seeing only some of the species.
struct Pattern {
  Moves open;             ///< In the interval before, if nothing follows.
  Moves across;           ///< In the intervals on both sides, with the state after them unchanged.
  bool complete = false;  ///< Whether the state follows from what is seen.
};

struct Interval {
  double duration;
  const Observation* end;
  const Pattern* pattern;  ///< Of `end`.
};

/// A run of intervals with no complete observation inside. Stretches are independent.
struct Stretch {
  const Trajectory* trajectory;
  std::size_t first;  ///< The observation at which it starts.
  std::vector<Interval> intervals;
  const Pattern* start_pattern = nullptr;  ///< Set if some starting counts are unknown.

  bool ends_open() const { return !intervals.back().pattern->complete; }
};

struct Firing {
  double time;  ///< From the start of its interval.
  std::uint32_t reaction;
};

/// One way that a stretch could have gone.
struct Path {
  std::vector<double> start;                 ///< A state, as Hazards takes it.
  std::vector<std::vector<Firing>> firings;  ///< For each interval, in order.
  std::vector<double> widths;                ///< For each interval, the sampler's log window.
  std::uint64_t sweeps = 0;
};

class Problem {
 public:
  /// `uncertain` are the species whose starting count in the network is only a guess. `fitted` and
  /// `observed` must outlive the problem.
  Problem(const Parameters& fitted, const Observations& observed,
          std::span<const std::size_t> uncertain = {});
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  /// The number of weights, which are the logarithms of the fitted parameters.
  Index size() const { return parameters.size(); }
  /// For each reaction, its change to each species that has a count in `counts`.
  std::vector<Integers> stoichiometry(std::span<const double> counts) const;

  const Parameters& parameters;
  /// Theirs, but reactions do not change the species that are never seen and bear on no rate.
  const Network network;
  const Observations& data;
  const Hazards hazards;
  const std::vector<Effect> effects;
  Moves closed;  ///< Within one interval, with the state at its end unchanged.
  std::vector<Stretch> stretches;

 private:
  const Pattern* pattern_of(std::span<const double> counts);

  std::vector<Integers> null_basis_;
  std::map<std::vector<bool>, Pattern> patterns_;
};

/// Throws Error if paths with this many firings are past the limit.
void refuse_long_paths(const Problem& problem, std::size_t firings);

}  // namespace schuss::kinetics
