#include "schuss/train/trainer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/base/denormals.h"
#include "schuss/base/solo.h"
#include "schuss/base/stopwatch.h"
#include "schuss/kernels/checks.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/steppers/fed_steps.h"
#include "schuss/train/tolerance.h"

namespace schuss {
namespace {

constexpr double kProgressSeconds = 0.05;
constexpr double kEpochCheckpointSeconds = 1;
constexpr double kStepCheckpointSeconds = 60;
constexpr double kLongestSeconds = 1e12;  // Beyond this, a clock would not be seen to move.
// Threads that step their own copies meet at the end of each block, so the history must wait.
constexpr std::size_t kLeastSharedUpdates = 1024;
constexpr const char* kRateName = "rate";

bool all_finite(std::span<const float> values) {
  return kernels::all_usable(values.data(), values.size(), false);
}

Steps make_steps(Objective& objective, std::span<const float> start, std::size_t rows,
                 const TrainerOptions& options, ThreadPool& pool) {
  const Plan plan(options, rows);
  return {plan, plan.batch_size, nullptr, make_stepper(objective, start, options, plan, pool)};
}

}  // namespace

class Trainer::Loop {
 public:
  Loop(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
       TrainerOptions options, ThreadPool& pool, Observers observers, Checkpoints checkpoints,
       Feed* feed)
      : objective_(objective),
        rows_(feed != nullptr ? std::span<const RowIndex>() : rows),
        feed_(feed),
        ranks_(feed != nullptr ? feed->ranks() : one_process()),
        epoch_rows_(feed != nullptr ? feed->rows() : rows.size()),
        options_(std::move(options)),
        observers_(std::move(observers)),
        checkpoints_(std::move(checkpoints)),
        steps_(feed != nullptr ? make_fed_steps(*feed, objective, start, step_options(), pool)
                               : make_steps(objective, start, rows.size(), step_options(), pool)),
        order_(rows_, options_, plan_, observers_.importance),
        best_(observers_.validate ? start.size() : 0),
        previous_(options_.weight_tolerance ? Buffer<float>(start) : Buffer<float>()) {
    progress_.planned_epochs = plan_.epochs;
    if (feed == nullptr || !feed->pipe_epoch())
      progress_.planned_samples = plan_.epochs * epoch_rows_;
    if (observers_.keep_history) history_.emplace(plan_.epochs * epoch_rows_);
    if (options_.tolerance) tolerance_.emplace(objective, start, rows, options_, plan_);
    if (checkpoints_.take_over != nullptr) take_over(*checkpoints_.take_over);
    if (checkpoints_.resume_from != nullptr) resume(*checkpoints_.resume_from);
    earlier_seconds_ = progress_.seconds;
  }

  Stepper& stepper() { return stepper_; }
  const Progress& progress() const { return progress_; }
  void add_seconds(double seconds) { progress_.seconds = earlier_seconds_ += seconds; }

  void hand_over(Handover& into) {
    into.samples_seen = earlier_.samples_seen + progress_.samples_seen;
    into.updates = earlier_.updates + progress_.updates;
    into.epochs_done = earlier_.epochs_done + progress_.epochs_done;
    for (const auto& [name, bytes] : optimizer_state().entries()) {
      into.state[name].assign(bytes.begin(), bytes.end());
    }
  }

  std::optional<StopReason> take_steps() {
    const auto within_epoch = [&] { return progress_.samples_seen % epoch_rows_ != 0; };
    const std::uint64_t epoch = earlier_.epochs_done + progress_.epochs_done;
    const auto order =
        feed_ != nullptr ? rows_ : order_.start_epoch(epoch, within_epoch(), stepper_);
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
            history_ ? history_->points() : std::vector<HistoryPoint>(),
            best_.epoch(),
            observer_seconds_};
  }

 private:
  // The options, with the tolerance's say in the schedule.
  TrainerOptions step_options() const {
    TrainerOptions options = options_;
    if (options.tolerance && options.schedule == "cooldown") {
      options.gain_factor = [this](std::uint64_t update) {
        return tolerance_->rate_factor(update) *
               (options_.gain_factor ? options_.gain_factor(update) : 1);
      };
    }
    return options;
  }

  const State& optimizer_state() {
    if (optimizer_state_.entries().empty()) stepper_.list_state(optimizer_state_);
    return optimizer_state_;
  }

  void take_over(const Handover& earlier) {
    earlier_ = {earlier.samples_seen, earlier.updates, earlier.epochs_done};
    const std::vector<State::Entry>& entries = optimizer_state().entries();
    // Only one of the runs may keep a mean of the weights, and the other has an empty entry for it.
    const auto is_there = [&](const State::Entry& entry) {
      const auto found = earlier.state.find(entry.name);
      return found != earlier.state.end() && (found->second.size() == entry.bytes.size() ||
                                              found->second.empty() || entry.bytes.empty());
    };
    if (!std::ranges::all_of(entries, is_there)) return;
    for (const auto& [name, bytes] : entries) {
      if (!bytes.empty()) std::ranges::copy(earlier.state.at(name), bytes.begin());
    }
  }

  // With another number of ranks a step may take more rows or fewer, so the run moves to the start
  // of one, and counts its updates anew.
  void resume(const Safetensors& checkpoint) {
    restore_checkpoint(checkpoint, whole_state());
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
           progress_.seconds < kLongestSeconds && (!history_ || history_->is_possible()) &&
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

  void show_weights() {
    if (observers_.watcher == nullptr || !observers_.watcher->is_due(progress_)) return;
    const Stopwatch observing;
    observers_.watcher->look(progress_, stepper_.result());
    observer_seconds_ += observing.seconds();
  }

  // Some whole batches. It is empty at the end of a pipe.
  Batch next_block(std::span<const RowIndex> order) {
    const std::size_t first = progress_.samples_seen % epoch_rows_;
    std::uint64_t batches = stepper_.block_batches();
    if (history_) {
      const std::uint64_t until_point =
          std::max(history_->next_point(), progress_.samples_seen + 1) - progress_.samples_seen;
      const std::size_t least = plan_.merge_every ? kLeastSharedUpdates : 1;
      batches = std::min(batches, std::max(divide_up(until_point, steps_.rows), least));
    }
    if (tolerance_) batches = std::min(batches, tolerance_->updates_until_due(progress_.updates));
    const std::size_t count = std::min(batches * steps_.rows, epoch_rows_ - first);
    return {feed_ != nullptr ? places(feed_->available(first, count)) : order.subspan(first, count),
            options_.seed, earlier_.samples_seen + progress_.samples_seen};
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
    const double loss = stepper_.advance(block, earlier_.updates + progress_.updates);
    const double after = clock_.seconds();
    solo_choice_.record(divide_up(count, steps_.rows), after - before);

    if (progress_.updates == 0) {
      loss_ceiling_ = options_.loss_ceiling ? options_.loss_ceiling(loss) : HUGE_VAL;
    }
    progress_.loss = (progress_.loss * first + loss * count) / static_cast<double>(first + count);
    progress_.samples_seen += count;
    progress_.updates += divide_up(count, steps_.rows);
    progress_.seconds = earlier_seconds_ + after - observer_seconds_;
    if (history_)
      history_->record({progress_.samples_seen, progress_.updates, progress_.seconds, loss});
    if (tolerance_) tolerance_->after_steps(progress_.updates, stepper_);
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
    const bool within_tolerance =
        tolerance_ && ranks_.any(tolerance_->is_met(progress_.epochs_done, progress_.loss));
    if (converged || within_tolerance || objective_.converged(weights))
      return StopReason::kConverged;
    return std::nullopt;
  }

  State whole_state() {
    State state;
    state.add_number(kRateName, rate_);
    state.add_number("samples_seen", progress_.samples_seen);
    state.add_number("updates", progress_.updates);
    state.add_number("epochs_done", progress_.epochs_done);
    state.add_number("seconds", progress_.seconds);
    state.add_number("epoch_loss", progress_.loss);
    state.add_number("loss_ceiling", loss_ceiling_);
    state.add_number("stopped_by", stopped_by_);
    state.add("previous_weights", previous_);
    if (history_) history_->list_state(state);
    if (tolerance_) tolerance_->list_state(state);
    best_.list_state(state);
    order_.list_state(state);
    stepper_.list_state(state);
    objective_.list_state(state);
    return state;
  }

  // A run that has just diverged must not replace a checkpoint that is still good.
  void save(const std::string& path) {
    if (path.empty() || !all_finite(stepper_.result())) return;
    try {
      if (ranks_.is_first()) {
        save_checkpoint(path, whole_state(),
                        checkpoints_.identity ? checkpoints_.identity() : Metadata());
      }
    } catch (const Error& error) {
      if (!checkpoints_.on_failure) throw;
      checkpoints_.on_failure(error);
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
  TrainerOptions options_;
  Observers observers_;
  Checkpoints checkpoints_;
  Steps steps_;
  const Plan& plan_ = steps_.plan;
  Stepper& stepper_ = *steps_.stepper;
  RowOrder order_;
  Buffer<RowIndex> places_;

  State optimizer_state_;  // Listed at first use.
  Handover earlier_;       // The counts of a run that this one goes on from.
  Progress progress_;
  std::optional<History> history_;
  std::optional<ToleranceTest> tolerance_;
  BestWeights best_;
  Buffer<float> previous_;             // At the start of the epoch.
  double rate_ = plan_.schedule.rate;  // Saved so that a resumed run need not search again.
  double loss_ceiling_ = 0;
  int stopped_by_ = -1;  // The StopReason of a test that has ended the run for good.

  double earlier_seconds_ = 0;
  double observer_seconds_ = 0;
  double reported_at_ = -kProgressSeconds;
  double saved_at_ = -kEpochCheckpointSeconds;
};

Trainer::Trainer(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
                 TrainerOptions options, ThreadPool& pool, Observers observers,
                 Checkpoints checkpoints, Feed* feed)
    : loop_(std::make_unique<Loop>(objective, start, rows, std::move(options), pool,
                                   std::move(observers), std::move(checkpoints), feed)) {}

Trainer::~Trainer() = default;

std::optional<StopReason> Trainer::take_steps() { return loop_->take_steps(); }
TrainerSummary Trainer::run(std::span<float> weights) { return loop_->run(weights); }
std::span<const float> Trainer::weights() { return loop_->stepper().result(); }
std::span<const float> Trainer::last_weights() { return loop_->stepper().last_result(); }
const Progress& Trainer::progress() const { return loop_->progress(); }
void Trainer::add_seconds(double seconds) { loop_->add_seconds(seconds); }
void Trainer::hand_over(Handover& into) { loop_->hand_over(into); }

double Trainer::saved_rate(const Safetensors& checkpoint) {
  double rate = 0;
  State state;
  state.add_number(kRateName, rate);
  restore_checkpoint(checkpoint, state);
  return rate;
}

}  // namespace schuss
