#pragma once

#include <memory>

#include "schuss/data/examples.h"
#include "schuss/models/linear/loss.h"
#include "schuss/optim/sparse_objective.h"

namespace schuss::linear {

/// The layout holds the weights and then the biases. It and the examples must outlive the result.
std::unique_ptr<SparseObjective> make_objective(const Layout& layout, const Loss& loss,
                                                const Examples& examples);

}  // namespace schuss::linear
