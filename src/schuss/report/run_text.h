// What a run did and how well, in words and tables that the terminal and the reports share.
#pragma once

#include <string>

#include "schuss/pipeline/train.h"
#include "schuss/report/table.h"

namespace schuss::report {

/// The options that are set, other than the model, as a user would type them.
std::string settings_text(const TrainOptions& options);

/// Pairs of a name and a fact, with no header.
Table model_facts(const TrainedModel& trained);
Table run_facts(const TrainResult& result);

/// A row for each set. Figures that only repeat the loss are left out.
Table metrics_table(const NamedMetrics& sets);

/// Precision and recall, for each class.
Table class_table(const Metrics& metrics);
Table chunk_table(const Metrics& metrics);

/// Actual classes down the side, and predicted ones along the top.
Table confusion_table(const Metrics& metrics);

}  // namespace schuss::report
