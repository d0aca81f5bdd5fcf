// From a chosen model to its weights: the start, `minimize`, and what finishes them.
#pragma once

#include <limits>
#include <optional>

#include "schuss/pipeline/run/row_sets.h"

namespace schuss {

/// What the rest of a run must know, apart from its result.
struct Descent {
  /// A training loss above this means divergence.
  double loss_ceiling = std::numeric_limits<double>::infinity();
  /// The last failure to save a checkpoint. Training has gone on after it.
  std::optional<Error> failed_save;
};

/// Fills in the weights, the summary and the curves of `result`, which choose_model has begun.
Descent descend(const RunRequest& request, const RowSets& sets, const Setup& setup,
                ThreadPool& pool, const RunSettings& settings, TrainResult& result);

}  // namespace schuss
