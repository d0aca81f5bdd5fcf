#include "schuss/pipeline/train.h"

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/models/spec.h"
#include "schuss/pipeline/explain/background.h"
#include "schuss/pipeline/run/descent.h"
#include "schuss/pipeline/run/evaluation.h"
#include "schuss/pipeline/run/model_choice.h"
#include "schuss/pipeline/run/threshold.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

bool has_usable_weights(const TrainResult& result) {
  const StopReason reason = result.summary.stop_reason;
  return reason != StopReason::kDiverged && reason != StopReason::kInterrupted;
}

// Runs the folds. Returns whether it has then chosen the threshold on them.
bool run_folds(const RunData& data, const TrainOptions& asked, ThreadPool& pool,
               const RunSettings& settings, TrainResult& result) {
  TrainedModel& trained = result.trained;
  std::optional<CrossValidation>& folded = result.cross_validation;
  folded =
      cross_validate(*data.source(), data.prepared(), data.folds(), asked, trained, pool, settings);
  if (!asked.decision.needs_rows()) return false;
  if (!folded) {
    settings.tell({"no threshold was chosen, since the folds were not finished"});
    return false;
  }
  const ThresholdChoice choice = choose_threshold(trained, *asked.decision.threshold,
                                                  folded->metrics, "the cross-validated rows");
  settings.tell({choice.notice});
  measure_folds(*folded, data.prepared(), data.folds(), trained, pool);
  return true;
}

TrainResult run(const RunRequest& request, RunData& data, ThreadPool& pool,
                const RunSettings& settings) {
  const TrainOptions& asked = request.asked;
  const Stopwatch clock;
  TrainResult result;
  TrainedModel& trained = result.trained;
  const RowSets sets(data, asked, pool);
  const Setup setup =
      choose_model(request, sets, /*runs_trials=*/!request.checkpoint, pool, result);
  const Descent descent = descend(request, sets, setup, pool, settings, result);
  result.train_seconds = clock.seconds() - result.summary.observer_seconds;

  try {
    if (has_usable_weights(result)) {
      if (!settings.skip_evaluation && Background::suits(trained)) {
        trained.background = std::make_shared<const Background>(
            Background::learn(trained, sets.examples(), sets.rows()));
      }
      if (asked.decision.needs_rows() && !asked.folds)
        settings.tell({tune_on_held_rows(trained, *asked.decision.threshold, sets)});
      if (!settings.skip_evaluation) evaluate_run(sets, descent.loss_ceiling, result);
    }
    if (FedRows* fed = data.fed()) settings.tell(fed->take_notices());
    if (descent.failed_save) throw Error(*descent.failed_save);
    result.eval_seconds = clock.seconds() - result.train_seconds;

    if (result.train && !data.folds().empty() && run_folds(data, asked, pool, settings, result))
      evaluate_run(sets, descent.loss_ceiling, result);
  } catch (...) {
    if (has_usable_weights(result) && settings.on_late_failure) settings.on_late_failure(trained);
    throw;
  }
  return result;
}

}  // namespace

TrainResult train(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  const RunRequest request(options, settings.resume);
  RunData run_data(data, request, pool, settings);
  TrainResult result = run(request, run_data, pool, settings);
  result.train_seconds += run_data.prepared().train_seconds;
  result.eval_seconds += run_data.prepared().test_seconds;
  return result;
}

TrainResult train(const PreparedData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  RunData run_data(data);
  return run(RunRequest(options, settings.resume), run_data, pool, settings);
}

void check_fit(const PreparedData& data, const TrainOptions& options, ThreadPool& pool) {
  const RunRequest request(options, /*resume=*/"");
  RunData run_data(data);
  const RowSets sets(run_data, request.asked, pool);
  TrainResult result;
  const Setup setup = choose_model(request, sets, /*runs_trials=*/false, pool, result);

  const Model& model = *result.trained.model;
  TrainerOptions method = with_optimizer_defaults(setup.trainer_options(result.trained.model));
  suggest(method.lr, 1.0);
  Buffer<float> weights(model.layout().size());
  if (const Start& start = result.options.start; start.fill) start.fill(model.layout(), weights);
  if (const auto& metric = request.asked.metric)
    sets.check_metric(*metric, result.trained, weights);
  result.state.preconditioner.to_scaled(model.layout(), weights);
  const auto objective = model.objective(setup.examples(), pool);
  make_stepper(*objective, weights, method, Plan(method, data.rows.size()), pool);
}

std::string explain_divergence(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  const bool unscaled = result.options.preprocess.scale == "none";
  return fmt::format(
      "training diverged at update {}: the rate of {:g} is probably too high{}; lower --lr, or "
      "leave it out",
      with_commas(summary.progress.updates), summary.options.lr.value_or(0),
      unscaled ? " for unscaled data" : "");
}

}  // namespace schuss
