// The figures of a run at its final weights.
#pragma once

#include "schuss/pipeline/run/row_sets.h"

namespace schuss {

/// Measures each set of rows that the run has, and ends its test curve. No later batch has tried
/// the last update, so a training loss above `loss_ceiling` marks the run as diverged instead.
void evaluate_run(const RowSets& sets, double loss_ceiling, TrainResult& result);

}  // namespace schuss
