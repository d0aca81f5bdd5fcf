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

/// How people read the name of a set, such as "cross-validation".
std::string set_title(const std::string& name);

/// A row for each set, and one for what guessing would score on the last. Figures that only repeat
/// the loss are left out.
Table metrics_table(const NamedMetrics& sets);
/// What a run's figures can be taken for, where the table does not show it. It may be empty.
std::string metrics_note(const TrainResult& result);

/// Precision and recall, for each class.
Table class_table(const Metrics& metrics);
Table chunk_table(const Metrics& metrics);

/// Actual classes down the side, and predicted ones along the top.
Table confusion_table(const Metrics& metrics);

}  // namespace schuss::report
