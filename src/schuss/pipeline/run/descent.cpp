#include "schuss/pipeline/run/descent.h"

#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/fine_tuning.h"
#include "schuss/pipeline/resume.h"
#include "schuss/pipeline/run/importance.h"
#include "schuss/pipeline/run/monitor.h"
#include "schuss/pipeline/run/quantile_calibration.h"
#include "schuss/pipeline/run/refinement.h"

namespace schuss {
namespace {

Checkpoints checkpoints_of(const RunRequest& request, const RowSets& sets,
                           const RunSettings& settings, TrainResult& result) {
  const TrainingState* earlier = request.asked.start.state;
  return {.path = settings.checkpoint,
          .path_if_interrupted = sets.is_one_pass() ? "" : settings.checkpoint_if_interrupted,
          .identity = [&] { return run_identity(request.asked, result.options, sets.identity()); },
          .resume_from = request.checkpoint ? &*request.checkpoint : nullptr,
          .take_over = earlier != nullptr ? &earlier->handover : nullptr,
          .hand_over = settings.hand_over ? &result.state.handover : nullptr};
}

// The run again, on some of its rows. It has no weights if it is cut short, and its interruption
// is the whole run's.
QuantileCalibration::Refit refit_of(const Model& model, const Setup& setup, ThreadPool& pool,
                                    const RunSettings& settings, TrainerSummary& whole) {
  return [&](std::span<const RowIndex> rows) {
    Observers observers = {.keep_history = false};
    if (settings.on_progress) {
      observers.on_progress = [&](const Progress& /*own*/) {
        return settings.on_progress(whole.progress);
      };
    }
    TrainerOptions method = whole.options;
    if (method.sampling == "importance") method.sampling.reset();
    Buffer<float> weights = setup.starting_weights(model, pool);
    const StopReason reason =
        minimize(*model.objective(setup.examples(), pool), weights, rows, method, pool, observers)
            .stop_reason;
    if (reason == StopReason::kInterrupted) whole.stop_reason = reason;
    return ran_its_course(reason) ? std::move(weights) : Buffer<float>();
  };
}

// Validation rows serve if there are any, as they chose the epoch that a refit would not know.
void calibrate_quantiles(const TrainedModel& trained, const RowSets& sets, const Setup& setup,
                         Monitor& monitor, const QuantileCalibration::Refit& refit,
                         std::span<float> weights, ThreadPool& pool) {
  const Problem problem = problem_of(trained.preprocessor);
  if (!QuantileCalibration::suits(problem, *trained.model, sets.examples())) return;
  QuantileCalibration calibration(problem, *trained.model, pool);
  if (sets.has(RowSet::kValidation)) {
    calibration.measure(monitor.in_original_units(weights), sets.examples(RowSet::kValidation),
                        sets.rows(RowSet::kValidation));
  } else {
    calibration.measure_on_folds(setup.examples(), sets.rows(), refit);
  }
  calibration.shift_biases(weights);
}

// Takes the trainer's choices into the result, with the penalties in the examples' own units.
void record_choices(TrainResult& result) {
  TrainerOptions& used = result.summary.options;
  used.l2 = result.options.trainer.l2;
  used.l1 = result.options.trainer.l1;
  used.penalty_scales = {};
  result.options.trainer = used;
}

}  // namespace

Descent descend(const RunRequest& request, const RowSets& sets, const Setup& setup,
                ThreadPool& pool, const RunSettings& settings, TrainResult& result) {
  const TrainOptions& asked = request.asked;
  TrainedModel& trained = result.trained;
  const Model& model = *trained.model;
  const std::span<const RowIndex> rows = sets.rows();
  Monitor monitor(sets, settings, result);
  Descent descent;

  Buffer<float> weights = setup.starting_weights(model, pool);
  if (starts_fine_tuning(trained.preprocessor) && !request.checkpoint) {
    start_fine_tuning(trained, sets.examples(), rows, asked, weights, pool,
                      [&] { settings.poll(); });
  }
  if (asked.metric) sets.check_metric(*asked.metric, trained, monitor.in_original_units(weights));
  if (settings.on_start) {
    trained.weights = Buffer<float>(monitor.in_original_units(weights));
    settings.on_start(trained, result.options);
  }

  const TrainerOptions method = setup.trainer_options(trained.model);
  Checkpoints checkpoints = checkpoints_of(request, sets, settings, result);
  checkpoints.on_failure = [&](const Error& error) {
    if (!descent.failed_save) settings.tell({fmt::format("{}; training goes on", error.what())});
    descent.failed_save = error;
  };
  Observers observers = monitor.observers(method.penalty());
  Examples examples = setup.examples();
  if (asked.trainer.sampling == "importance")
    observers.importance = importance_by_loss(model, examples, rows, pool);
  const auto objective = model.objective(examples, pool);
  const std::unique_ptr<Feed> feed =
      sets.fed() != nullptr ? sets.fed()->make_feed(model, sets.examples(), rows) : nullptr;
  std::optional<linear::LinearRun> refinable;
  if (const auto* linear_model = refinable_model(model, asked.trainer);
      linear_model != nullptr && !sets.is_one_pass()) {
    refinable.emplace(
        linear::LinearRun{*linear_model, examples, rows, *objective, method, feed.get()});
    if (method.tolerance > 0 && !observers.validate)
      linear::stop_if_held_back(*refinable, observers);
  }
  TrainerSummary& summary = result.summary =
      minimize(*objective, weights, rows, method, pool, observers, checkpoints, feed.get());

  if (refinable && ran_its_course(summary.stop_reason)) {
    if (observers.validate)
      observers.validate = std::bind_front(&Monitor::validation_cost, &monitor);
    if (const std::uint64_t steps = refine_if_held_back(*refinable, asked.trainer, observers,
                                                        weights, summary.progress, pool)) {
      result.state.handover.state.clear();  // It has SGD's weights.
      settings.tell({fmt::format(
          "nearly collinear features held SGD back, so L-BFGS went on for {} steps", steps)});
    }
  }
  if (summary.stop_reason != StopReason::kDiverged) model.finish(weights, examples, rows, pool);
  if (sets.fed() == nullptr && !asked.trainer.is_textbook() &&
      ran_its_course(summary.stop_reason)) {
    calibrate_quantiles(trained, sets, setup, monitor,
                        refit_of(model, setup, pool, settings, summary), weights, pool);
  }

  result.state.preconditioner.to_original(model.layout(), weights);
  trained.weights = std::move(weights);
  if (!summary.history.empty())
    descent.loss_ceiling = method.loss_ceiling(summary.history.front().loss);
  record_choices(result);
  return descent;
}

}  // namespace schuss
