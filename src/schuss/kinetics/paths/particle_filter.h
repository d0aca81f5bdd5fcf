// A bootstrap particle filter. It simulates each interval many times, from the states that have
// passed through the observations so far, and keeps the runs that hit the next one.
//
// Hits are common only where counts are small. That is also where the other moves can be blocked:
// they change a path a little at a time, and all the paths between two likely ones may be
// impossible.
#pragma once

#include <optional>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class ParticleFilter {
 public:
  explicit ParticleFilter(Walker& walker) : walker_(walker) {}

  /// Draws the path anew from its starting counts, by particle Gibbs with backward sampling. Any
  /// path can come out, so this move makes the sampler irreducible on every network.
  void redraw(const Stretch& stretch, Path& path, Random& random);

  /// For each interval, how many of `particles` runs hit its observation. The product of those
  /// shares is an unbiased estimate of the likelihood. Returns nothing if some interval has no hit,
  /// or if the runs need more than `most_firings` in all.
  std::optional<std::vector<std::size_t>> count_hits(const Stretch& stretch,
                                                     const std::vector<double>& start,
                                                     std::size_t particles, double most_firings,
                                                     Random& random);

 private:
  /// The runs through one interval that end in one state. Backward sampling needs only one of
  /// them, chosen uniformly.
  struct Arrival {
    std::vector<double> state;
    std::uint32_t runs = 1;
    std::size_t parent = 0;  ///< Where the chosen run began, among the arrivals before.
    std::vector<Firing> firings;
  };

  bool simulate(const Interval& interval, double most_firings, Random& random);
  std::size_t arrive(std::vector<Arrival>& arrivals, std::size_t parent, Random& random);

  Walker& walker_;
  std::vector<Firing> firings_;  ///< Of the latest run.
};

}  // namespace schuss::kinetics
