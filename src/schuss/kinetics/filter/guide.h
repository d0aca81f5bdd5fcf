// What earlier filters have learnt of the data, to make later ones less noisy. None of it changes
// what they estimate.
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/filter/exact_counts.h"
#include "schuss/kinetics/paths/archive.h"

namespace schuss::kinetics {

struct Filtered;

/// Rows are the observations of all the trajectories, one after another.
class Guide {
 public:
  Guide(const Network& network, const Observations& data);

  /// A factor on the number of particles that go to a row.
  double boost(Index row) const { return boosts_[row]; }

  /// For each particle, the log of a factor on its chance to be resampled at a row. It is linear in
  /// the counts, and favours those that later rows call for, as in the auxiliary particle filter
  /// (Pitt and Shephard 1999).
  VectorXd lookahead(Index row, const Particles& particles) const;

  /// For each reaction, the log of a factor on its rate on the way to a row. This importance
  /// sampling steers particles to values that the network seldom gives.
  VectorXd tilts(Index row) const { return tilts_.col(row); }

  /// Changes to the lookahead and the tilts, with a column for each row.
  struct Lesson {
    MatrixXd slopes;
    MatrixXd tilts;
  };
  Lesson blank_lesson() const { return {0 * slopes_, 0 * tilts_}; }

  /// Finds the changes that would give the particles on the way to a row the means that they have
  /// under their `weights` there: the cross-entropy method. They came from the `parents` among
  /// `earlier`. `firings` has two rows for each reaction: its firings, and those expected.
  void study(Index row, const Particles& earlier, std::span<const Index> parents,
             const Particles& firings, const VectorXd& weights, Lesson& lesson) const;

  /// Each call carries what the data call for one row further back.
  void learn_lessons(std::span<const Filtered> runs);
  void learn_boosts(std::span<const Filtered> runs);
  bool looks_ahead(Index row) const { return !slopes_.col(row).isZero(0); }
  void transfer(Archive& archive);

 private:
  Index features() const { return slopes_.rows(); }

  std::vector<const Observation*> rows_;
  std::vector<Index> species_;  ///< Those that the lookahead uses.
  VectorXd boosts_;
  MatrixXd slopes_;  ///< These two have a column for each row.
  MatrixXd tilts_;
};

}  // namespace schuss::kinetics
