// The pages that `--report` writes, for `train`, `eval` and `explain`.
#pragma once

#include <string>

#include "schuss/pipeline/explain/column_importance.h"
#include "schuss/pipeline/train.h"

namespace schuss::report {

/// Curves, and the mistakes on the test set, or else on the validation rows or the training rows.
/// The test set has a curve if the run followed it (RunSettings::follow_test).
std::string training_page(const TrainResult& result, const TrainingData& data);

std::string evaluation_page(const TrainedModel& trained, const Metrics& metrics,
                            const Dataset& data);

std::string explanation_page(const TrainedModel& trained, const ImportanceSummary& summary,
                             const std::string& source);

}  // namespace schuss::report
