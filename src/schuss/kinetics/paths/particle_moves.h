// A whole stretch drawn anew by conditional sequential Monte Carlo, with backward sampling
// (particle Gibbs).
//
// Windows and jumps change a path a little at a time, and no list of such steps connects the paths
// of every network: those between two likely paths may all be impossible. This move needs no list.
// It simulates each interval many times, from the states that have passed through the observations
// so far, and keeps the runs that hit the next one. The present path always counts as one of them.
// Any path can come out, so the sampler is irreducible.
//
// Hits are common only where counts are small, which is also where other moves can be blocked.
#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class ParticleMoves {
 public:
  explicit ParticleMoves(Walker& walker) : walker_(walker) {}

  /// Keeps the path's starting counts.
  void sweep(const Stretch& stretch, Path& path, Random& random);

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
