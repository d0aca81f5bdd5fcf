// Chooses a network's L2 penalty by trial runs. No one value suits both a noisy table, where a
// network learns the noise, and a clean one, where it should fit every row.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

struct PenaltySearch {
  double factor = 1;  ///< For the penalty that the search started from: 1/4, 1, 4 or 16.
  Trials trials;
};

/// Trains with `options` on three quarters of the rows, and moves `options.l2` by factors of 4
/// while that clearly lowers the loss on the others. It takes three runs at most. The rows must be
/// in random order.
PenaltySearch search_penalty(const Model& model, const Examples& examples,
                             std::span<const RowIndex> rows, const TrainerOptions& options);

}  // namespace schuss::net
