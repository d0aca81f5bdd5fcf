// From flows to a ranked list of incidents.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/detect/alerts/alerts.h"
#include "schuss/detect/incidents/incident.h"

namespace schuss::detect {

/// incidents.cpp says what each field means.
struct IncidentOptions : OutputOptions {
  std::optional<double> min_score;
  std::uint64_t top = 1000;
};
OptionGroup describe(IncidentOptions& options);

struct IncidentList {
  std::string source;
  AlertTotals totals;
  double min_score = 0;
  std::uint64_t found = 0;
  std::vector<Incident> worst;  ///< The first `top` of those found, the worst first.
  Activity alerts;
};

/// Writes the list at the end. Of a log that is followed, it writes each incident as it opens and
/// as it closes instead.
IncidentList write_incidents(const Detector& detector, const FlowSource& source,
                             const IncidentOptions& options, ThreadPool& pool,
                             const AlertSink& sink);

/// A page with a timeline, and each incident's reasons and sample flows.
std::string report_html(const IncidentList& list);

}  // namespace schuss::detect
