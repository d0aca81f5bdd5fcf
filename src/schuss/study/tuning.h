// What a study chooses for a configuration before its runs. It never looks at the test set.
#pragma once

#include "schuss/study/measured_run.h"

namespace schuss::study {

/// Gives "epochs" under a budget of time, so that the schedule fits it, and "lr" in a fair study.
///
/// A trial of a rate is the whole run on most of the training rows, and is judged on the rest: by
/// the examples it needs to reach the target, if there is one, and else by its final score.
OptionValues tune(const Bench& bench, TrainOptions options);

/// A cautious count of the examples that a run would see in that time, from the history of its
/// start, which is not empty.
double examples_within(double seconds, std::span<const HistoryPoint> pilot);

}  // namespace schuss::study
