#include "schuss/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/denormals.h"
#include "schuss/base/stopwatch.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/rate_search.h"

namespace schuss {
namespace {

constexpr double kProgressSeconds = 0.05;
constexpr double kEpochCheckpointSeconds = 1;
constexpr double kStepCheckpointSeconds = 60;
constexpr int kMostBackOffs = 8;
constexpr double kBackOff = 0.25;
constexpr const char* kRateName = "rate";

bool all_finite(std::span<const float> values) {
  return std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); });
}

class Trainer {
 public:
  Trainer(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
          const TrainerOptions& options, ThreadPool& pool, const Observers& observers,
          const Checkpoints& checkpoints, double earlier_seconds)
      : objective_(objective),
        rows_(rows),
        options_(options),
        observers_(observers),
        checkpoints_(checkpoints),
        plan_(options, rows.size()),
        stepper_(make_stepper(objective, start, options, plan_, pool)),
        order_(rows, options, plan_, observers.importance),
        history_(plan_.epochs * rows.size()),
        best_(observers.validate ? start.size() : 0),
        previous_(options.weight_tolerance ? Buffer<float>(start) : Buffer<float>()) {
    progress_.planned_epochs = plan_.epochs;
    progress_.planned_samples = plan_.epochs * rows.size();
    progress_.seconds = earlier_seconds;
    list_state();
    if (checkpoints.resume_from != nullptr) restore_checkpoint(*checkpoints.resume_from, state_);
    resumed_seconds_ = progress_.seconds;
  }

  TrainerSummary run(std::span<float> weights) {
    std::optional<StopReason> reason;
    if (stopped_by_ >= 0) reason = static_cast<StopReason>(stopped_by_);
    while (!reason && progress_.epochs_done < plan_.epochs) reason = run_epoch();
    if (!all_finite(stepper_->result())) reason = StopReason::kDiverged;

    if (reason != StopReason::kDiverged) {
      const bool rescue = reason == StopReason::kInterrupted && checkpoints_.path.empty();
      save(rescue ? checkpoints_.path_if_interrupted : checkpoints_.path);
      const auto result = best_.epoch() > 0 ? best_.weights() : stepper_->result();
      std::copy(result.begin(), result.end(), weights.begin());
    }
    return {reason.value_or(StopReason::kEpochs),
            progress_,
            options_,
            history_.points(),
            best_.epoch(),
            observer_seconds_};
  }

 private:
  std::optional<StopReason> run_epoch() {
    if (const auto reason = take_steps()) return reason;
    ++progress_.epochs_done;
    const std::optional<StopReason> reason = finish_epoch();
    if (reason) stopped_by_ = static_cast<int>(*reason);
    if (!reason && clock_.seconds() >= saved_at_ + kEpochCheckpointSeconds) save(checkpoints_.path);
    return reason;
  }

  // To the end of the epoch, unless there is a reason to stop sooner.
  std::optional<StopReason> take_steps() {
    const auto within_epoch = [&] { return progress_.samples_seen % rows_.size() != 0; };
    const auto order = order_.start_epoch(progress_.epochs_done, within_epoch(), *stepper_);
    std::optional<StopReason> reason;
    do {
      reason = look_up();
      if (!reason && !advance(order)) reason = StopReason::kDiverged;
      if (!reason) show_weights();
    } while (!reason && within_epoch());
    order_.end_epoch();
    return reason;
  }

  void show_weights() {
    if (observers_.watcher == nullptr || !observers_.watcher->is_due(progress_)) return;
    const Stopwatch observing;
    observers_.watcher->look(progress_, stepper_->result());
    observer_seconds_ += observing.seconds();
  }

  // Takes the next block of batches. Returns false on divergence.
  bool advance(std::span<const RowIndex> order) {
    const std::size_t first = progress_.samples_seen % rows_.size();
    const std::uint64_t until_point =
        std::max(history_.next_point(), progress_.samples_seen + 1) - progress_.samples_seen;
    const std::size_t batches =
        std::min(stepper_->block_batches(), divide_up(until_point, plan_.batch_size));
    const std::size_t count = std::min(batches * plan_.batch_size, rows_.size() - first);

    const FlushDenormals flush;
    const double loss = stepper_->advance(
        {order.subspan(first, count), options_.seed, progress_.samples_seen}, progress_.updates);

    if (progress_.updates == 0) loss_ceiling_ = objective_.loss_ceiling(loss);
    progress_.loss = (progress_.loss * first + loss * count) / static_cast<double>(first + count);
    progress_.samples_seen += count;
    progress_.updates += divide_up(count, plan_.batch_size);
    progress_.seconds = resumed_seconds_ + clock_.seconds() - observer_seconds_;
    history_.record({progress_.samples_seen, progress_.updates, progress_.seconds, loss});
    return std::isfinite(loss) && loss <= loss_ceiling_;
  }

  // What depends on the clock. None of it changes the course of the weights.
  std::optional<StopReason> look_up() {
    if (options_.time_limit && progress_.seconds >= *options_.time_limit) {
      return StopReason::kTimeLimit;
    }
    if (progress_.seconds < reported_at_ + kProgressSeconds) return std::nullopt;
    reported_at_ = progress_.seconds;
    if (observers_.on_progress && !observers_.on_progress(progress_)) {
      return StopReason::kInterrupted;
    }
    if (clock_.seconds() >= saved_at_ + kStepCheckpointSeconds) save(checkpoints_.path);
    return std::nullopt;
  }

  std::optional<StopReason> finish_epoch() {
    const std::span<const float> weights = stepper_->result();
    const Stopwatch observing;
    if (observers_.validate) {
      best_.offer(weights, observers_.validate(weights), progress_.epochs_done);
    }
    if (observers_.on_epoch) observers_.on_epoch(progress_, weights);
    const bool converged = observers_.converged && observers_.converged(progress_, weights);
    observer_seconds_ += observing.seconds();

    if (!previous_.empty() || options_.gradient_tolerance) {
      if (!all_finite(weights)) return StopReason::kDiverged;
    }
    if (options_.gradient_tolerance &&
        gradient_norm(objective_, weights, {rows_, options_.seed, progress_.samples_seen}, plan_) <=
            *options_.gradient_tolerance) {
      return StopReason::kGradientNorm;
    }
    if (options_.weight_tolerance) {
      if (weight_change(previous_, weights) <= *options_.weight_tolerance) {
        return StopReason::kWeightChange;
      }
      std::copy(weights.begin(), weights.end(), previous_.begin());
    }
    if (options_.patience && progress_.epochs_done - best_.epoch() >= *options_.patience) {
      return StopReason::kPatience;
    }
    if (converged || objective_.converged(weights)) return StopReason::kConverged;
    return std::nullopt;
  }

  void list_state() {
    state_.add_number(kRateName, rate_);
    state_.add_number("samples_seen", progress_.samples_seen);
    state_.add_number("updates", progress_.updates);
    state_.add_number("epochs_done", progress_.epochs_done);
    state_.add_number("seconds", progress_.seconds);
    state_.add_number("epoch_loss", progress_.loss);
    state_.add_number("loss_ceiling", loss_ceiling_);
    state_.add_number("stopped_by", stopped_by_);
    state_.add("previous_weights", previous_);
    history_.list_state(state_);
    best_.list_state(state_);
    order_.list_state(state_);
    stepper_->list_state(state_);
    objective_.list_state(state_);
  }

  // A run that has just diverged must not replace a checkpoint that is still good.
  void save(const std::string& path) {
    if (path.empty() || !all_finite(stepper_->result())) return;
    save_checkpoint(path, state_, checkpoints_.identity ? checkpoints_.identity() : Metadata());
    saved_at_ = clock_.seconds();
  }

  Stopwatch clock_;
  Objective& objective_;
  std::span<const RowIndex> rows_;
  const TrainerOptions& options_;
  const Observers& observers_;
  const Checkpoints& checkpoints_;
  Plan plan_;
  std::unique_ptr<Stepper> stepper_;
  RowOrder order_;

  State state_;
  Progress progress_;
  History history_;
  BestWeights best_;
  Buffer<float> previous_;             // At the start of the epoch.
  double rate_ = plan_.schedule.rate;  // Saved so that a resumed run need not search again.
  double loss_ceiling_ = 0;
  int stopped_by_ = -1;  // The StopReason of a test that has ended the run for good.

  double resumed_seconds_ = 0;
  double observer_seconds_ = 0;
  double reported_at_ = -kProgressSeconds;
  double saved_at_ = -kEpochCheckpointSeconds;
};

double saved_rate(const Safetensors& checkpoint) {
  double rate = 0;
  State state;
  state.add_number(kRateName, rate);
  restore_checkpoint(checkpoint, state);
  return rate;
}

}  // namespace

TrainerSummary minimize(Objective& objective, std::span<float> weights,
                        std::span<const RowIndex> rows, const TrainerOptions& options,
                        ThreadPool& pool, const Observers& observers,
                        const Checkpoints& checkpoints) {
  if (rows.empty()) throw Error("there are no rows to train on");
  if (options.patience && !observers.validate) throw UsageError("--patience needs --validation");
  const Stopwatch clock;
  TrainerOptions settled = with_optimizer_defaults(options);
  settled.lr_is_suggestion |= !settled.lr;
  const bool automatic = settled.lr_is_suggestion;
  std::optional<RateSearch> search;
  if (!settled.lr) search.emplace(objective, weights, rows, settled, pool);
  if (automatic && checkpoints.resume_from != nullptr) {
    settled.lr = saved_rate(*checkpoints.resume_from);
  } else if (search) {
    settled.lr = search->find();
  }

  const StateSnapshot fresh_objective(objective);
  Checkpoints saving = checkpoints;
  double observer_seconds = 0;
  for (int back_offs = 0;; ++back_offs) {
    Buffer<float> result(weights);
    TrainerSummary summary = Trainer(objective, weights, rows, settled, pool, observers, saving,
                                     clock.seconds() - observer_seconds)
                                 .run(result);
    summary.observer_seconds = observer_seconds += summary.observer_seconds;
    summary.back_offs = back_offs;
    if (search && summary.stop_reason == StopReason::kEpochs && search->went_astray(result)) {
      summary.stop_reason = StopReason::kDiverged;
    }
    if (summary.stop_reason != StopReason::kDiverged) {
      objective.finish_run(result, rows);
      std::copy(result.begin(), result.end(), weights.begin());
      return summary;
    }
    if (!automatic || back_offs == kMostBackOffs) return summary;
    *settled.lr *= kBackOff;
    saving.resume_from = nullptr;
    fresh_objective.restore();
  }
}

std::vector<RowIndex> all_rows(std::size_t count) {
  std::vector<RowIndex> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace schuss
