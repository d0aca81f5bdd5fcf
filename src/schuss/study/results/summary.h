// A study's results as text, as JSON and as CSV. Configurations that have no run yet are left out.
#pragma once

#include <string>

#include "schuss/base/json.h"
#include "schuss/report/table.h"
#include "schuss/study/study.h"

namespace schuss::study {

/// A row for each configuration, with means over its seeds. Columns with nothing to show are left
/// out.
report::Table summary_table(const Study& study);

/// The verdict, and then the table.
std::string to_plain_text(const Study& study);

/// "verdict"; "configurations", which is the table in numbers; and "runs".
Json to_json(const Study& study);

/// A line for each run.
std::string runs_csv(const Study& study);
/// A line for each point of each run's training loss.
std::string history_csv(const Study& study);
/// A line for each point of each run's test curve.
std::string curves_csv(const Study& study);

}  // namespace schuss::study
