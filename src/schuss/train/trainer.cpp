#include "schuss/train/trainer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "schuss/base/denormals.h"
#include "schuss/base/solo.h"
#include "schuss/base/stopwatch.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/fed_steps.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/rate_search.h"

namespace schuss {
namespace {

constexpr double kProgressSeconds = 0.05;
constexpr double kEpochCheckpointSeconds = 1;
constexpr double kStepCheckpointSeconds = 60;
constexpr double kLongestSeconds = 1e12;  // Beyond this, a clock would not be seen to move.
constexpr int kMostBackOffs = 8;
// Threads that step their own copies meet at the end of each block, so the history must wait.
constexpr std::size_t kLeastSharedUpdates = 1024;
constexpr double kBackOff = 0.25;
constexpr const char* kRateName = "rate";

bool all_finite(std::span<const float> values) {
  unsigned failures = 0;  // A loop with no early exit can use vectors.
  for (const float x : values) failures |= static_cast<unsigned>(!std::isfinite(x));
  return failures == 0;
}

Steps make_steps(Objective& objective, std::span<const float> start, std::size_t rows,
                 const TrainerOptions& options, ThreadPool& pool) {
  const Plan plan(options, rows);
  return {plan, plan.batch_size, nullptr, make_stepper(objective, start, options, plan, pool)};
}

class Trainer {
 public:
  Trainer(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
          const TrainerOptions& options, ThreadPool& pool, const Observers& observers,
          const Checkpoints& checkpoints, Feed* feed, double earlier_seconds)
      : objective_(objective),
        rows_(feed != nullptr ? std::span<const RowIndex>() : rows),
        feed_(feed),
        ranks_(feed != nullptr ? feed->ranks() : one_process()),
        epoch_rows_(feed != nullptr ? feed->rows() : rows.size()),
        options_(options),
        observers_(observers),
        checkpoints_(checkpoints),
        steps_(feed != nullptr ? make_fed_steps(*feed, objective, start, options, pool)
                               : make_steps(objective, start, rows.size(), options, pool)),
        order_(rows_, options, plan_, observers.importance),
        history_(plan_.epochs * epoch_rows_),
        best_(observers.validate ? start.size() : 0),
        previous_(options.weight_tolerance ? Buffer<float>(start) : Buffer<float>()) {
    progress_.planned_epochs = plan_.epochs;
    if (feed == nullptr || !feed->pipe_epoch())
      progress_.planned_samples = plan_.epochs * epoch_rows_;
    progress_.seconds = earlier_seconds;
    list_state();
    if (checkpoints.resume_from != nullptr) resume(*checkpoints.resume_from);
    resumed_seconds_ = progress_.seconds;
  }

  TrainerSummary run(std::span<float> weights) {
    std::optional<StopReason> reason;
    if (stopped_by_ >= 0) reason = static_cast<StopReason>(stopped_by_);
    while (!reason && progress_.epochs_done < plan_.epochs) reason = run_epoch();
    const std::span<const float> last = stepper_.result();
    if (!all_finite(last)) reason = StopReason::kDiverged;

    if (reason != StopReason::kDiverged) {
      const bool rescue = reason == StopReason::kInterrupted && checkpoints_.path.empty();
      save(rescue ? checkpoints_.path_if_interrupted : checkpoints_.path);
      const auto result = best_.epoch() > 0 ? best_.weights() : last;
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
  // With another number of ranks a step may take more rows or fewer, so the run moves to the start
  // of one, and counts its updates anew.
  void resume(const Safetensors& checkpoint) {
    restore_checkpoint(checkpoint, state_);
    if (!is_possible_state()) {
      throw Error("{} is damaged: no run could have saved its state", checkpoint.name());
    }
    const std::size_t place = progress_.samples_seen % epoch_rows_;
    const std::size_t updates =
        std::min<std::size_t>(divide_up(place, steps_.rows), plan_.updates_per_epoch - 1);
    progress_.samples_seen += updates * steps_.rows - place;
    progress_.updates = progress_.epochs_done * plan_.updates_per_epoch + updates;
  }

  // A checksum finds accidents, but anyone can write a file with one that matches.
  bool is_possible_state() const {
    return stopped_by_ >= -1 && stopped_by_ <= static_cast<int>(StopReason::kInterrupted) &&
           rate_ > 0 && std::isfinite(rate_) && progress_.seconds >= 0 &&
           progress_.seconds < kLongestSeconds && history_.is_possible() &&
           (best_.epoch() == 0 || observers_.validate);
  }

  std::optional<StopReason> run_epoch() {
    if (const auto reason = take_steps()) return reason;
    ++progress_.epochs_done;
    const std::optional<StopReason> reason = finish_epoch();
    if (reason) stopped_by_ = static_cast<int>(*reason);
    const bool save_due = ranks_.any(clock_.seconds() >= saved_at_ + kEpochCheckpointSeconds);
    if (!reason && save_due) save(checkpoints_.path);
    return reason;
  }

  // To the end of the epoch, unless there is a reason to stop sooner.
  std::optional<StopReason> take_steps() {
    const auto within_epoch = [&] { return progress_.samples_seen % epoch_rows_ != 0; };
    const auto order = feed_ != nullptr
                           ? rows_
                           : order_.start_epoch(progress_.epochs_done, within_epoch(), stepper_);
    std::optional<StopReason> reason;
    do {
      reason = look_up();
      const Batch block = reason ? Batch() : next_block(order);
      if (block.rows.empty()) break;
      if (!advance(block)) reason = StopReason::kDiverged;
      if (!reason) show_weights();
    } while (!reason && within_epoch());
    order_.end_epoch();
    return reason;
  }

  void show_weights() {
    if (observers_.watcher == nullptr || !observers_.watcher->is_due(progress_)) return;
    const Stopwatch observing;
    observers_.watcher->look(progress_, stepper_.result());
    observer_seconds_ += observing.seconds();
  }

  // Some whole batches. It is empty at the end of a pipe.
  Batch next_block(std::span<const RowIndex> order) {
    const std::size_t first = progress_.samples_seen % epoch_rows_;
    const std::uint64_t until_point =
        std::max(history_.next_point(), progress_.samples_seen + 1) - progress_.samples_seen;
    const std::size_t least = plan_.merge_every ? kLeastSharedUpdates : 1;
    const std::size_t batches =
        std::min(stepper_.block_batches(), std::max(divide_up(until_point, steps_.rows), least));
    const std::size_t count = std::min(batches * steps_.rows, epoch_rows_ - first);
    return {feed_ != nullptr ? places(feed_->available(first, count)) : order.subspan(first, count),
            options_.seed, progress_.samples_seen};
  }

  // Rows for a batch that a feed will fill. They are never read, so they take no memory.
  std::span<const RowIndex> places(std::size_t count) {
    if (places_.size() < count) places_ = Buffer<RowIndex>(count);
    return std::span(places_).first(count);
  }

  // Returns false on divergence.
  bool advance(const Batch& block) {
    const std::size_t first = progress_.samples_seen % epoch_rows_;
    const std::size_t count = block.rows.size();
    const FlushDenormals flush;
    const Solo solo(solo_choice_.solo());
    const double before = clock_.seconds();
    const double loss = stepper_.advance(block, progress_.updates);
    const double after = clock_.seconds();
    solo_choice_.record(divide_up(count, steps_.rows), after - before);

    if (progress_.updates == 0) loss_ceiling_ = objective_.loss_ceiling(loss);
    progress_.loss = (progress_.loss * first + loss * count) / static_cast<double>(first + count);
    progress_.samples_seen += count;
    progress_.updates += divide_up(count, steps_.rows);
    progress_.seconds = resumed_seconds_ + after - observer_seconds_;
    history_.record({progress_.samples_seen, progress_.updates, progress_.seconds, loss});
    return std::isfinite(loss) && loss <= loss_ceiling_;
  }

  // What depends on the clock. None of it changes the course of the weights. Clocks differ, so all
  // ranks act on what any one finds.
  std::optional<StopReason> look_up() {
    enum Finding { kTimeUp, kAskedToStop, kSaveDue };
    std::array<double, 3> found = {};
    found[kTimeUp] = options_.time_limit && progress_.seconds >= *options_.time_limit ? 1 : 0;
    if (found[kTimeUp] == 0 && progress_.seconds >= reported_at_ + kProgressSeconds) {
      reported_at_ = progress_.seconds;
      found[kAskedToStop] = observers_.on_progress && !observers_.on_progress(progress_) ? 1 : 0;
      found[kSaveDue] = clock_.seconds() >= saved_at_ + kStepCheckpointSeconds ? 1 : 0;
    }
    ranks_.sum(found);
    if (found[kTimeUp] > 0) return StopReason::kTimeLimit;
    if (found[kAskedToStop] > 0) return StopReason::kInterrupted;
    if (found[kSaveDue] > 0) save(checkpoints_.path);
    return std::nullopt;
  }

  double whole_gradient_norm(std::span<const float> weights) {
    const Batch all = {feed_ != nullptr ? places(epoch_rows_) : rows_, options_.seed,
                       progress_.samples_seen};
    return gradient_norm(steps_.summed ? *steps_.summed : objective_, weights, all, plan_);
  }

  std::optional<StopReason> finish_epoch() {
    const std::span<const float> weights = stepper_.result();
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
        whole_gradient_norm(weights) <= *options_.gradient_tolerance) {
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
    stepper_.list_state(state_);
    objective_.list_state(state_);
  }

  // A run that has just diverged must not replace a checkpoint that is still good.
  void save(const std::string& path) {
    if (path.empty() || !all_finite(stepper_.result())) return;
    if (ranks_.is_first()) {
      save_checkpoint(path, state_, checkpoints_.identity ? checkpoints_.identity() : Metadata());
    }
    saved_at_ = clock_.seconds();
  }

  Stopwatch clock_;
  SoloChoice solo_choice_;
  Objective& objective_;
  std::span<const RowIndex> rows_;  // Empty with a feed.
  Feed* feed_;
  Communicator& ranks_;
  std::size_t epoch_rows_;
  const TrainerOptions& options_;
  const Observers& observers_;
  const Checkpoints& checkpoints_;
  Steps steps_;
  const Plan& plan_ = steps_.plan;
  Stepper& stepper_ = *steps_.stepper;
  RowOrder order_;
  Buffer<RowIndex> places_;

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
                        const Checkpoints& checkpoints, Feed* feed) {
  if (rows.empty()) throw Error("there are no rows to train on");
  if (options.patience && !observers.validate) throw UsageError("--patience needs --validation");
  const Stopwatch clock;
  TrainerOptions settled = with_optimizer_defaults(options);
  settled.lr_is_suggestion |= !settled.lr;
  const bool automatic = settled.lr_is_suggestion;
  std::optional<RateSearch> search;
  if (!settled.lr) {
    search.emplace(objective, weights, rows, settled, pool, feed != nullptr ? feed->rows() : 0,
                   feed != nullptr ? count_replicas(*feed, objective, settled) : 1);
  }
  if (automatic && checkpoints.resume_from != nullptr) {
    settled.lr = saved_rate(*checkpoints.resume_from);
  } else if (search) {
    settled.lr = search->find();
  }
  // Ranks with different processors may have rounded differently.
  Communicator& ranks = feed != nullptr ? feed->ranks() : one_process();
  ranks.broadcast(std::as_writable_bytes(std::span(&*settled.lr, 1)));
  ranks.broadcast(std::as_writable_bytes(weights));
  const bool can_start_again = automatic && (feed == nullptr || !feed->pipe_epoch());

  const StateSnapshot fresh_objective(objective);
  Checkpoints saving = checkpoints;
  double observer_seconds = 0;
  for (int back_offs = 0;; ++back_offs) {
    Buffer<float> result(weights);
    TrainerSummary summary = Trainer(objective, weights, rows, settled, pool, observers, saving,
                                     feed, clock.seconds() - observer_seconds)
                                 .run(result);
    summary.observer_seconds = observer_seconds += summary.observer_seconds;
    summary.back_offs = back_offs;
    if (search && summary.stop_reason == StopReason::kEpochs &&
        ranks.any(search->went_astray(result))) {
      summary.stop_reason = StopReason::kDiverged;
    }
    if (summary.stop_reason != StopReason::kDiverged) {
      objective.finish_run(result, rows);
      std::copy(result.begin(), result.end(), weights.begin());
      return summary;
    }
    if (!can_start_again || back_offs == kMostBackOffs) return summary;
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
