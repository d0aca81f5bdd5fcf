// The ensemble's training loss: the mean of its members' losses, each on the rows outside its fold.
//
// The weight `regularization` follows the held-out rows instead. A model that has overfitted is too
// sure of itself on them, so that shrinking its scores would lower their loss, and one that has
// underfitted is the opposite. So that weight's gradient is minus the slope of the held-out loss
// along the scores. For ridge regression, this slope is zero where the evidence peaks (MacKay
// 1992).
#pragma once

#include <memory>

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

std::unique_ptr<Objective> make_objective(const Ensemble& model, const Examples& examples,
                                          ThreadPool& pool);

}  // namespace schuss::ensemble
