// A study's results as a table, as JSON and as CSV.
#pragma once

#include <optional>
#include <string>

#include "schuss/report/table.h"
#include "schuss/study/study.h"

namespace schuss::study {

/// The figure to judge an arm by, as a mean over its runs that did not diverge. It is from the test
/// set, or else the validation rows, or else the training rows, and its title says which.
std::optional<Figure> headline_of(const Arm& arm);

/// A row for each arm, with means over its seeds.
report::Table summary_table(const Study& study);

Json to_json(const Study& study);

/// A line for each run.
std::string runs_csv(const Study& study);
/// A line for each point of each run's history.
std::string history_csv(const Study& study);

}  // namespace schuss::study
