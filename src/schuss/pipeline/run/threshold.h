// On which rows a run chooses its --threshold: the folds, else the validation rows, else an
// ensemble's own folds.
#pragma once

#include <string>

#include "schuss/pipeline/run/row_sets.h"

namespace schuss {

/// Sets what needs no training: the decision of the --init model, the positive class, and a
/// threshold that is a number. Throws UsageError if there will be no rows to choose another on.
void set_decision(TrainedModel& trained, const TrainOptions& asked, const RowSets& sets);

/// Chooses the threshold of a run without folds, and returns the notice of it.
std::string tune_on_held_rows(TrainedModel& trained, const ThresholdRule& rule,
                              const RowSets& sets);

}  // namespace schuss
