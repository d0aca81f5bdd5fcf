// What either method of fitting arrives at, the checks on it, and the Fit that tells of it.
#pragma once

#include <string>
#include <vector>

#include "schuss/kinetics/filter/likelihood.h"
#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/fit/fit.h"

namespace schuss::kinetics {

/// Of other weights with those of a search.
struct Comparison {
  Measured gain;       ///< Their log-likelihood, less that of the search.
  bool close = false;  ///< Whether they lie within the search's own uncertainty.
};

/// What came of one start.
struct Outcome {
  std::vector<VectorXd> trace;
  VectorXd end;  ///< Of its rough search.
  bool refined = false;
  Comparison with_best;

  /// It must have an `end` of the right size.
  void transfer(Archive& archive);
};

struct Answer {
  VectorXd weights;
  Estimate estimate;
  bool converged;
  Measurement likelihood;
  MatrixXd intervals;                 ///< As from profile_intervals, or none.
  std::size_t particles = 0;          ///< As in Fit.
  std::vector<std::string> findings;  ///< What came of checking it.
  bool is_on_open_ridge = false;  ///< Whether the likelihood stayed high as far as it was followed.
  bool is_beaten = false;         ///< Whether that found more likely weights.
};

/// By how much a gain in log-likelihood is beyond both its noise and what could matter.
inline double sure_gain(const Measured& gain) { return gain.value - 2 * gain.error - 0.1; }

/// Each of these marks the answer as beaten if it finds weights that are surely more likely.
/// `most_work` is for each measurement.
void compare_with_given(Likelihood& likelihood, Answer& answer, double most_work);
void look_along_weak_directions(Likelihood& likelihood, Answer& answer, double most_work);

Fit fit_of(const Likelihood& likelihood, const Answer& answer, std::span<const Outcome> outcomes,
           std::size_t best_start);

}  // namespace schuss::kinetics
