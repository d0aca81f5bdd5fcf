// The training loss: the log loss of a softmax or, with several labels, a squared hinge for each.
// The hinge has no slope for the labels that a row clearly lacks, which are nearly all of them.
#pragma once

#include <memory>

#include "schuss/models/sparse_linear/model.h"
#include "schuss/optim/sparse_objective.h"

namespace schuss::sparse_linear {

/// The model and the examples must outlive it.
std::unique_ptr<SparseObjective> make_objective(const SparseLinearModel& model, Recipe recipe,
                                                const Examples& examples);

/// The same for equal rows, however they are stored.
std::uint64_t fingerprint_of(const FeatureRow& x);

}  // namespace schuss::sparse_linear
