// From a data set to a trained model: preprocessing, the model's choices, descent and evaluation.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schuss/io/sources.h"
#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/options.h"
#include "schuss/pipeline/prepared_data.h"
#include "schuss/pipeline/setup.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/pipeline/validation/cross_validation.h"
#include "schuss/train/trainer.h"

namespace schuss {

/// A run as it stands at the end of an epoch.
struct EpochEnd {
  const Progress& progress;
  std::span<const float> weights;  ///< In the run's own units, which --precondition changes.
  double penalty;                  ///< Its value at those weights.
  const Metrics* validation;       ///< Null without held-out rows.
  std::function<TrainedModel()> model;
};

/// What the caller wants from a run, apart from the model. None of it changes the run's course.
struct RunSettings {
  std::string checkpoint;
  std::string checkpoint_if_interrupted;
  std::string resume;
  /// Evaluates the test set after some of the epochs, for plots.
  bool follow_test = false;
  /// Leaves out the figures at the final weights, and with them the test of the last update.
  bool skip_evaluation = false;
  WeightWatcher* watcher = nullptr;
  bool keep_history = true;
  /// Fills the optimizer's part of TrainResult::state.
  bool hand_over = false;

  std::function<void(const std::string&)> on_notice;
  /// Called once the data is prepared and all choices are made.
  std::function<void(const TrainedModel&, const TrainOptions&)> on_start;
  /// Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress;
  std::function<void(const Progress&)> on_epoch;
  /// Called before each of the further runs that --folds asks for. They count from 0.
  std::function<void(std::size_t fold)> on_fold;
  /// The caller's own stop test. Returning true ends the run.
  std::function<bool(const EpochEnd&)> converged;
  /// Gets the finished model if its evaluation or a checkpoint has failed, before the exception
  /// goes on.
  std::function<void(const TrainedModel&)> on_late_failure;

  void tell(const std::vector<std::string>& notices) const {
    if (!on_notice) return;
    for (const std::string& notice : notices) on_notice(notice);
  }
  /// For long work before the first update. The caller may throw here, and a request to stop is
  /// heard at that update.
  void poll() const {
    if (on_progress) on_progress({});
  }
};

/// The held-out figures at the end of an epoch.
struct EpochFigures {
  Progress progress;
  std::vector<Figure> figures;
};

struct TrainResult {
  /// After divergence it has the starting weights.
  TrainedModel trained;
  TrainOptions options;  ///< As used, with every choice made.
  TrainerSummary summary;
  TrainingState state;
  double train_seconds = 0;  ///< All the work of fitting, without reading or evaluating.
  double eval_seconds = 0;

  /// A run that diverged or was interrupted has none of these.
  std::optional<Metrics> train;
  std::optional<Metrics> validation;
  std::optional<Metrics> test;
  /// Under --folds, unless that was interrupted.
  std::optional<CrossValidation> cross_validation;
  /// If no other rows were held out: see Model::held_out_parts.
  std::optional<Metrics> out_of_fold;
  std::vector<EpochFigures> validation_curve;
  std::vector<EpochFigures> test_curve;
};

/// Throws Error on bad data or options. Divergence is a result: see `summary.stop_reason`.
TrainResult train(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings = {});

/// On data that was prepared with the same preparation_key. Its times and notices are left out,
/// and so is --folds, with any threshold that is to be chosen on them.
TrainResult train(const PreparedData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings = {});

/// Throws what `train` would throw before its first step.
void check_fit(const PreparedData& data, const TrainOptions& options, ThreadPool& pool);

/// Names the step at which a run diverged, the likely cause, and what to try.
std::string explain_divergence(const TrainResult& result);

/// Those of "train", "out_of_fold", "validation", "cross_validation" and "test" that the run has,
/// in that order. The last is the best evidence of how the model does on new rows.
using NamedMetrics = std::vector<std::pair<std::string, const Metrics*>>;
NamedMetrics named_metrics(const TrainResult& result);

/// For a run of one epoch, the mean loss of each row before it was learnt, in the units of `eval`.
std::optional<double> progressive_loss(const TrainResult& result);

Json to_json(const TrainResult& result);

}  // namespace schuss
