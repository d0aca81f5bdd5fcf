// Chooses a network's L2 penalty by trial runs. No one value suits both a noisy table, where a
// network learns the noise, and a clean one, where it should fit every row.
#pragma once

#include "schuss/models/model.h"

namespace schuss::net {

/// Trains with `options` on three quarters of the rows, and moves `options.l2` by factors of 4
/// while that clearly lowers the loss on the others. It takes three runs at most. The rows must be
/// in random order.
double search_penalty(const Model& model, const Examples& examples, std::span<const RowIndex> rows,
                      const TrainerOptions& options);

}  // namespace schuss::net
