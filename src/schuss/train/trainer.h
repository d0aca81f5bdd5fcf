// The one training loop. It owns the order of rows, the stop rules, the history and checkpoints,
// and does not know what the model computes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/io/array/safetensors.h"
#include "schuss/optim/objective.h"
#include "schuss/train/feed.h"
#include "schuss/train/history.h"
#include "schuss/train/options.h"
#include "schuss/train/row_order.h"
#include "schuss/train/stop_rules.h"

namespace schuss {

struct Progress {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  std::uint64_t epochs_done = 0;
  double seconds = 0;  ///< Of training, without the time spent in `validate` and `on_epoch`.
  double loss = 0;     ///< The mean of the training losses met so far in this epoch.

  std::uint64_t planned_samples = 0;  ///< 0 if that is not known, as for a pipe.
  std::uint64_t planned_epochs = 0;
};

/// Sees the weights that the run would return, between any two blocks of steps. Its time does not
/// count as training.
class WeightWatcher {
 public:
  virtual ~WeightWatcher() = default;
  virtual bool is_due(const Progress& progress) = 0;
  virtual void look(const Progress& progress, std::span<const float> weights) = 0;
};

/// How the caller takes part in a run. Anything may be left empty.
struct Observers {
  /// Called about twenty times a second, between steps. Returning false interrupts the run.
  std::function<bool(const Progress&)> on_progress;
  /// Called after each epoch with the weights that the run would return.
  std::function<void(const Progress&, std::span<const float>)> on_epoch;
  /// The loss on held-out rows, asked after each epoch. The run returns the weights with the
  /// lowest.
  std::function<double(std::span<const float>)> validate;
  WeightWatcher* watcher = nullptr;
  Importance importance;
  /// The caller's own stop test, made after each epoch, with the weights that the run would return.
  std::function<bool(const Progress&, std::span<const float>)> converged;
  /// The history's points cut a short run into many small blocks, which costs time.
  bool keep_history = true;
};

/// What a run hands to a later one, which may have other rows and options: its counts, and the
/// optimizer's state, such as Adam's moments or a running mean of the weights.
struct Handover {
  std::uint64_t samples_seen = 0;
  std::uint64_t updates = 0;
  std::uint64_t epochs_done = 0;
  std::map<std::string, std::vector<std::byte>> state;
};

struct Checkpoints {
  /// Where to save: after an epoch (at most once a second), every minute, and at the end.
  std::string path;
  /// Where to save an interrupted run that has no `path`.
  std::string path_if_interrupted;
  /// Says which run this is. Called only if something is saved.
  std::function<Metadata()> identity;
  const Safetensors* resume_from = nullptr;
  /// Is told of a save that failed, and the run goes on. Without it, the Error ends the run.
  std::function<void(const Error&)> on_failure;

  /// An earlier run to go on from. Its weights replace the starting ones if its optimizer had the
  /// same state as this one's. The schedule goes on from its count of updates.
  const Handover* take_over = nullptr;
  /// Is filled at the end of the run.
  Handover* hand_over = nullptr;
};

struct TrainerSummary {
  StopReason stop_reason = StopReason::kEpochs;
  Progress progress;
  TrainerOptions options;  ///< As used, with every choice made.
  std::vector<HistoryPoint> history;
  std::uint64_t best_epoch = 0;  ///< With validation: the epoch whose weights were returned.
  double observer_seconds = 0;
  int back_offs = 0;  ///< How often the run started again with a lower rate.
};

/// One run at one learning rate. It keeps all its state between calls, so it can be paused.
class Trainer {
 public:
  /// `options` have their optimizer's defaults, and a rate. The objective, the rows, the pool and
  /// the feed must outlive it.
  Trainer(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
          TrainerOptions options, ThreadPool& pool, Observers observers = {},
          Checkpoints checkpoints = {}, Feed* feed = nullptr);
  ~Trainer();

  /// Makes updates to the end of an epoch, or until a pipe has no more rows for now. It makes none
  /// of the tests that end an epoch. Returns the reason if it had to stop sooner.
  std::optional<StopReason> take_steps();

  /// Runs epochs until there is a reason to stop. Unless it diverges, it fills `weights`.
  TrainerSummary run(std::span<float> weights);

  /// Those that the run would return now.
  std::span<const float> weights();
  /// The same without a copy, for a trainer that will not be used again.
  std::span<const float> last_weights();

  const Progress& progress() const;
  /// Counts time that the caller has spent on this run as training.
  void add_seconds(double seconds);
  void hand_over(Handover& into);

  /// The learning rate of the run that wrote a checkpoint.
  static double saved_rate(const Safetensors& checkpoint);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

/// Descends from `weights` on the given rows, and leaves the result there. After divergence
/// `weights` are as they came.
///
/// If the rate is unset or only a suggestion, a run that diverges starts again from `weights` at a
/// quarter of the rate. Observers then see the count of samples and epochs start again too.
///
/// With a `feed`, the run takes its rows from that. `objective` and `rows` are then a sample of
/// them, the same on every rank, for finding the rate. Only the first rank saves checkpoints.
TrainerSummary minimize(Objective& objective, std::span<float> weights,
                        std::span<const RowIndex> rows, const TrainerOptions& options,
                        ThreadPool& pool, const Observers& observers = {},
                        const Checkpoints& checkpoints = {}, Feed* feed = nullptr);

/// 0 .. count-1.
std::vector<RowIndex> all_rows(std::size_t count);

}  // namespace schuss
