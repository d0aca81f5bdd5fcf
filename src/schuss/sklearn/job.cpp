#include "schuss/sklearn/job.h"

#include <cmath>

#include "schuss/pipeline/evaluate.h"
#include "schuss/sklearn/conditioning.h"

namespace schuss::estimator {

TrainedModel Learnt::in_user_units(std::span<const float> weights) const {
  TrainedModel copy = {trained.preprocessor, trained.model, Buffer<float>(weights),
                       trained.penalty};
  to_user_units(conditioning, copy.model->layout(), copy.weights);
  return copy;
}

bool Plateau::reached(const Epoch& epoch) {
  if (!options_.tolerance) return false;
  const double value = std::isnan(epoch.validation_score) ? epoch.loss : -epoch.validation_score;
  stalls_ = value > best_ - *options_.tolerance ? stalls_ + 1 : 0;
  best_ = std::min(best_, value);
  if (stalls_ < options_.stalls.value_or(1)) return false;
  stalls_ = 0;
  return true;
}

void Job::condition(double l2) {
  if (!examples.scaling.scale.empty()) return;  // The preprocessor has seen to it.
  examples.scaling = find_conditioning(examples, rows, l2, !options.model.no_bias);
  learnt.conditioning = examples.scaling;
}

TrainerSummary Job::descend(const Method& method, const StopTest& stop, bool keep_best) {
  std::vector<Epoch>& history = learnt.history;
  const Epoch before = learnt.last;
  const std::size_t earlier = history.size();
  Observers observers;
  observers.on_progress = [&](const Progress& /*progress*/) {
    if (hooks.poll) hooks.poll();
    return true;
  };
  Epoch epoch;
  const auto validate = [&](std::span<const float> now) {
    const Metrics metrics = evaluate(learnt.trained, now, examples, held_rows, pool);
    epoch.validation_score = metrics.accuracy.value_or(metrics.r2.value_or(0));
    return options.recipe == "native" ? metrics.loss : -epoch.validation_score;
  };
  if (keep_best && !held_rows.empty()) observers.validate = validate;
  observers.converged = [&](const Progress& progress, std::span<const float> now) {
    if (!keep_best && !held_rows.empty()) validate(now);
    const double penalty = method.trainer.penalty().value(model().layout(), now) +
                           (method.uneven ? method.uneven->value(now) : 0);
    epoch = {before.samples_seen + progress.samples_seen + merged_rows * progress.epochs_done,
             before.updates + progress.updates, before.seconds + progress.seconds,
             method.loss_unit * (progress.loss + penalty), epoch.validation_score};
    history.resize(earlier + progress.epochs_done - 1);  // A run that backs off starts again.
    history.push_back(learnt.last = epoch);
    stopped_by_caller =
        hooks.on_epoch && hooks.on_epoch(history.size(), epoch, learnt.in_user_units(now));
    return stopped_by_caller || (stop && stop(epoch, now));
  };

  TrainerOptions trainer = method.trainer;
  if (method.dual) trainer.l2 = 0;
  std::unique_ptr<Objective> plain = method.dual ? nullptr : model().objective(examples, pool);
  std::optional<Relay> relay;
  Objective& objective = method.dual ? *method.dual
                         : method.uneven
                             ? relay.emplace(std::move(plain), method.uneven).objective()
                             : *plain;
  TrainerSummary summary = minimize(objective, weights(), rows, trainer, pool, observers);
  if (summary.stop_reason == StopReason::kDiverged) report_divergence(options);
  learnt.out_of_epochs = options.tolerance && summary.stop_reason == StopReason::kEpochs;
  return summary;
}

void report_divergence(const Options& options) {
  const char* rate = options.recipe == "linear"       ? "eta0"
                     : options.recipe == "perceptron" ? "learning_rate_init"
                                                      : "lr";
  throw Error("training diverged: the rate is too high for this data; lower {}, or scale the data",
              rate);
}

}  // namespace schuss::estimator
