// Settles all that the user left open, and makes the model.
#pragma once

#include "schuss/pipeline/run/row_sets.h"

namespace schuss {

/// Fills the options, the preconditioner and all of the model but its weights in `result`, which
/// must outlive the Setup. `runs_trials` is for Family::run_trials.
Setup choose_model(const RunRequest& request, const RowSets& sets, bool runs_trials,
                   ThreadPool& pool, TrainResult& result);

}  // namespace schuss
