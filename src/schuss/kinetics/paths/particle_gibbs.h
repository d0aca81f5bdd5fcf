// A move that redraws a whole path. It simulates each interval many times, from the states that
// have passed through the observations so far, and keeps the runs that hit the next one.
//
// Hits are common only where counts are small. That is also where the other moves can be blocked:
// they change a path a little at a time, and all the paths between two likely ones may be
// impossible.
#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class ParticleGibbs {
 public:
  explicit ParticleGibbs(Walker& walker) : walker_(walker) {}

  /// Draws the path anew from its starting counts, by particle Gibbs with backward sampling. Any
  /// path can come out, so this move makes the sampler irreducible on every network.
  void redraw(const Stretch& stretch, Path& path, Random& random);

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
