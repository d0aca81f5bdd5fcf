// The control variates: jumps whose acceptance is worked out, but which are never made.
//
// Let a jump add (s = 1) or delete (s = -1) a null vector, and let Barker's rule accept it with the
// chance A. By detailed balance, the sum over both signs of s A g has a mean of 0, for any g that
// is the same for a jump and its reverse. Each control takes for g either 1, or one coordinate of
// the mean of the scores S and S' before and after. The second kind follows the square of the
// score.
#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/scorer.h"

namespace schuss::kinetics {

/// Both `controls` and `controls * S + drifts` have means of 0.
struct Imbalance {
  VectorXd controls;  ///< The sums of s A g.
  MatrixXd drifts;    ///< For each control and parameter, the sums of s A g (S' - S) / 2.
};

class Probes {
 public:
  Probes(const Problem& problem, Scorer& scorer);

  Index controls() const { return imbalance_.controls.size(); }

  /// How many jumps are weighed each way along each vector, for a path with this many firings.
  static std::size_t count_for(std::size_t firings);

  /// The stretch has one interval, and the path has the given score and log-density. The result is
  /// valid until the next call.
  const Imbalance& weigh(const Stretch& stretch, const Path& path, const VectorXd& score,
                         double log_density, Random& random);

 private:
  void add(Index control, double amount, const VectorXd& before, const VectorXd& after);

  const Problem& problem_;
  Scorer& scorer_;
  Scorer::Sums sums_;
  std::vector<std::vector<Index>> parameters_;  ///< Of the reactions in each basic null vector.
  Path jumped_;
  std::vector<double> offsets_;
  Imbalance imbalance_;
};

}  // namespace schuss::kinetics
