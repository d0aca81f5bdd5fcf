// What a classifier's threshold can achieve, and how far its probabilities can be trusted.
#pragma once

#include <string>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/report/table.h"

namespace schuss::report {

/// The metrics must have a ranking.
Table threshold_table(const Metrics& metrics);

/// ROC, precision-recall and calibration plots and that table, as far as the metrics have them.
/// `where` ends the headings.
std::string decisions_html(const TrainedModel& trained, const Metrics& metrics,
                           const std::string& where);

}  // namespace schuss::report
