// The run that `schuss train` would make with no choices of model or method, for a study to beat.
#pragma once

#include <optional>

#include "schuss/study/design.h"
#include "schuss/study/measured_run.h"

namespace schuss::study {

/// Only the options that say what is to be learnt, and from which rows. There are none if the
/// configurations differ in those, if one of them is the baseline, or if it is not wanted.
std::optional<TrainOptions> baseline_options(const Design& design);

/// Gives up as soon as it is clear that training would take longer than `seconds`.
std::optional<Run> baseline_run(const Bench& bench, const TrainOptions& options, double seconds);

}  // namespace schuss::study
