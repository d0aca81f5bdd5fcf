// A whole descent: the search for a learning rate, and a Trainer's run at it, or at a lower one
// after divergence.
#include <algorithm>
#include <numeric>

#include "schuss/base/stopwatch.h"
#include "schuss/train/optimizers.h"
#include "schuss/train/rate_search.h"
#include "schuss/train/steppers/fed_steps.h"
#include "schuss/train/trainer.h"

namespace schuss {

TrainerSummary minimize(Objective& objective, std::span<float> weights,
                        std::span<const RowIndex> rows, const TrainerOptions& options,
                        ThreadPool& pool, const Observers& observers,
                        const Checkpoints& checkpoints, Feed* feed) {
  constexpr int kMostBackOffs = 8;
  constexpr double kBackOff = 0.25;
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
    settled.lr = Trainer::saved_rate(*checkpoints.resume_from);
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
    const double earlier_seconds = clock.seconds() - observer_seconds;
    Trainer trainer(objective, weights, rows, settled, pool, observers, saving, feed);
    if (saving.resume_from == nullptr) trainer.add_seconds(earlier_seconds);
    TrainerSummary summary = trainer.run(result);
    summary.observer_seconds = observer_seconds += summary.observer_seconds;
    summary.back_offs = back_offs;
    const bool annealed = summary.stop_reason == StopReason::kEpochs ||
                          (summary.stop_reason == StopReason::kConverged && settled.tolerance);
    if (search && annealed && ranks.any(search->went_astray(result))) {
      summary.stop_reason = StopReason::kDiverged;
    }
    if (summary.stop_reason != StopReason::kDiverged) {
      if (checkpoints.hand_over != nullptr) trainer.hand_over(*checkpoints.hand_over);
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
