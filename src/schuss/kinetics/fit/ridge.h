// Follows a long ridge of the likelihood, to where it falls out of the 95% region.
//
// Such a ridge is often far flatter on one side than its peak suggests, beyond the reach of the
// surface that was fitted there. It then decides the intervals of all that changes along it.
#pragma once

#include "schuss/kinetics/fit/answer.h"
#include "schuss/kinetics/fit/refinement.h"

namespace schuss::kinetics {

/// Corrects the intervals of the answer that `search` found, if it lies on a ridge. Returns weights
/// on that which are surely more likely, if it meets any.
std::optional<VectorXd> follow_ridge(Likelihood& likelihood, const Refinement& search,
                                     Answer& answer, double most_work);

}  // namespace schuss::kinetics
