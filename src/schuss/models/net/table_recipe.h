// How a network trains with no tuning on rows that are not images.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// As Family::recommend. It writes out the layers if the model is unset or "mlp".
void recommend_for_table(const Problem& problem, const Examples& examples,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         TrainerOptions& trainer);

}  // namespace schuss::net
