#pragma once

#include <memory>

#include "schuss/data/examples.h"
#include "schuss/optim/sparse_objective.h"

namespace schuss::crf {

/// A sentence's loss is -log p(its tags). The layout and the examples must outlive the objective.
std::unique_ptr<SparseObjective> make_objective(const Layout& layout, const Examples& examples);

}  // namespace schuss::crf
