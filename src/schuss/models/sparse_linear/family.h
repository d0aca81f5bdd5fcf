#pragma once

#include "schuss/models/sparse_linear/support.h"

namespace schuss::sparse_linear {

/// sparse-linear: the default for classes of text and other rare features, and for several labels.
const Family& family();

/// The pairs that the default training gives weights to.
Support usual_support(const Problem& problem, const Examples& examples,
                      std::span<const RowIndex> rows, const TrainerOptions& trainer);

}  // namespace schuss::sparse_linear
