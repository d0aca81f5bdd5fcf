// Reversible jumps (Wang et al. 2010): add or delete the firings of a null vector, and keep the
// rest.
//
// The two halves of a vector may go to intervals far apart, which shifts hidden counts over all the
// time between. Windows alone would need the square of that time to do so.
#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class JumpMoves {
 public:
  JumpMoves(const Problem& problem, Walker& walker) : problem_(problem), walker_(walker) {}

  /// Offers about one jump for each interval.
  void sweep(const Stretch& stretch, Path& path, Random& random);

 private:
  void offer(const Stretch& stretch, Path& path, Random& random);
  bool find_shift(const Stretch& stretch, std::span<const Moves::Step> steps, int multiple,
                  std::ptrdiff_t first, std::ptrdiff_t last);
  double start_odds(const Stretch& stretch, std::span<const double> start) const;
  /// Walks on through one interval.
  double log_density(std::span<const Firing> firings, double duration);

  struct Visit {
    std::vector<double> start;
    double log_density = 0;
  };

  const Problem& problem_;
  Walker& walker_;
  std::vector<Visit> visits_;  ///< For each interval of the present path.
  std::vector<Visit> trial_;
  std::vector<Firing> edited_[2];
  std::vector<double> shift_;  ///< Of the state, between the two halves.
  std::vector<double> state_;
};

}  // namespace schuss::kinetics
