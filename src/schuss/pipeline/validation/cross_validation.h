// Judges a way of training on its own training rows, each scored by a model that did not learn it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/prepared_data.h"
#include "schuss/pipeline/validation/splitter.h"
#include "schuss/pipeline/validation/stored_scores.h"

namespace schuss {

struct RunSettings;

struct CrossValidation {
  Metrics metrics;  ///< Of all the held-out rows together.
  std::vector<std::vector<Figure>> folds;
  std::shared_ptr<StoredScores> scores;
  double seconds = 0;
};

/// What cross_validate throws if training diverges on a fold.
struct DivergedFold : Error {
  using Error::Error;
};

/// Those of --folds, for data of which `whole` was prepared. Throws Error if it cannot have them.
std::vector<Fold> plan_folds(const TrainingData& data, const PreparedData& whole,
                             const TrainOptions& options, ThreadPool& pool);

/// Learns the preprocessing and the model afresh for each fold. `trained` is what the same
/// `options` made of `whole`, and gives the task, the classes and the loss to measure by. Returns
/// nothing if the settings' `on_progress` interrupts it.
std::optional<CrossValidation> cross_validate(const TrainingData& data, const PreparedData& whole,
                                              std::span<const Fold> folds,
                                              const TrainOptions& options,
                                              const TrainedModel& trained, ThreadPool& pool,
                                              const RunSettings& settings);

/// Sets the metrics and the folds' figures from the scores, as `trained` would decide on them.
void measure_folds(CrossValidation& result, const PreparedData& whole, std::span<const Fold> folds,
                   const TrainedModel& trained, ThreadPool& pool);

/// From Model::held_out_parts, at no cost in training. Nothing if the model has few such rows.
std::optional<Metrics> evaluate_out_of_fold(const TrainedModel& trained, const Examples& examples,
                                            std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss
