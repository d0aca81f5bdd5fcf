// Weighs particles by counts that were seen exactly.
//
// Where counts are small, the particles that hit them get the weight 1. Where they are large, too
// few do. Those in a window around the counts then stand in, each with the window's share of one
// state, and are moved onto them. A normal density that is fitted to the particles takes out the
// slope and the curvature across the window (Hjort and Glad 1995). Windows narrow as particles grow
// in number, so the estimate is consistent.
#pragma once

#include <limits>
#include <map>
#include <span>
#include <vector>

#include "schuss/kinetics/network/observations.h"
#include "schuss/kinetics/network/parameters.h"

namespace schuss::kinetics {

/// A column for each particle, and a row for each thing that it carries.
using Particles = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The log-weight of a particle that is ruled out.
inline constexpr double kNoWeight = -std::numeric_limits<double>::infinity();

class ExactCounts {
 public:
  explicit ExactCounts(const Network& network) : network_(network) {}

  /// Adds to the log-weights. If no particle is near, it weighs them by their distances, and
  /// returns false. Either way, those with any weight then have the counts.
  bool weigh(const Observation& observation, Particles& particles, VectorXd& log_weights);

 private:
  /// The ways in which reactions can change the counts that are seen.
  struct Basis {
    std::vector<std::size_t> seen;
    MatrixXd steps;  ///< Columns over all species, in echelon form on those seen.
    std::vector<std::size_t> pivots;
  };

  const Basis& basis_for(const Observation& observation);

  const Network& network_;
  std::map<std::vector<std::size_t>, Basis> bases_;
};

}  // namespace schuss::kinetics
