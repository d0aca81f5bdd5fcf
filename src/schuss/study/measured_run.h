// Trains once, and measures all that a study wants to know of the run.
#pragma once

#include <functional>

#include "schuss/pipeline/train.h"
#include "schuss/study/design.h"
#include "schuss/study/run.h"

namespace schuss::study {

/// Where runs are made.
struct Bench {
  const Design& design;
  const TrainingData& source;
  const PreparedData& data;
  ThreadPool& pool;
  /// Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress;
};

/// What the functions that take a Bench throw when its `on_progress` says to stop.
struct Interruption {};

/// The record lacks only what says which run of the study it is.
Run measured_run(const Bench& bench, const TrainOptions& options);

/// A run with no more measuring than tuning needs: its history, its settings, the last point of its
/// curve, and where it reached the target.
Run trial_run(const Bench& bench, const TrainOptions& options);

}  // namespace schuss::study
