// Profile-likelihood intervals. The likelihood of an epidemic is often far from quadratic within
// two standard errors, and intervals from those alone are then too short.
#pragma once

#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/fit/surface.h"

namespace schuss::kinetics {

/// The root of twice the drop in log-likelihood at the ends of a 95% interval.
double interval_cutoff(const Observations& data, Index parameters);

/// For each of Parameters::results, a column with the ends of its 95% interval. They are NaN if the
/// data determine it too poorly for the surface to reach them. `peak` is in the frame.
MatrixXd profile_intervals(const Parameters& parameters, const Observations& data,
                           const Surface& surface, const Frame& frame, const VectorXd& peak,
                           const Estimate& estimate);

}  // namespace schuss::kinetics
