// Detectors and their results in tables, JSON and HTML.
#pragma once

#include <string>

#include "schuss/base/json.h"
#include "schuss/detect/alerts/alerts.h"
#include "schuss/detect/evaluate.h"
#include "schuss/detect/incidents/incidents.h"
#include "schuss/report/table.h"

namespace schuss::detect {

/// Pairs of a name and a fact, with no header.
report::Table facts_of(const Detector& detector);
Json to_json(const Detector& detector);

report::Table figures_of(const Evaluation& evaluation);
/// A row for each kind of attack, the seen ones and the unseen ones under their totals.
report::Table kinds_of(const Evaluation& evaluation);
Json to_json(const Evaluation& evaluation);
std::string report_html(const Evaluation& evaluation);

std::string summary_of(const AlertTotals& totals);
std::string summary_of(const IncidentList& list);

}  // namespace schuss::detect
