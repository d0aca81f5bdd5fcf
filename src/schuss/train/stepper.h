// A stepper makes the updates; the trainer decides which rows come next and when to stop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "schuss/base/thread_pool.h"
#include "schuss/optim/objective.h"
#include "schuss/optim/schedule.h"
#include "schuss/train/options.h"

namespace schuss {

/// The running mean of the weights: mean += share * (w - mean) after each update.
struct Averaging {
  std::uint64_t first_update = 0;
  double least_share = 0;  ///< Above 0, old weights fade exponentially.

  double share(std::uint64_t update) const {
    if (update <= first_update) return 1;
    return std::max(least_share, 1 / static_cast<double>(update - first_update + 1));
  }

  /// Takes the weights that an update has just made into the mean.
  void take_in(std::span<const float> weights, std::uint64_t update, std::span<float> mean,
               ThreadPool& pool) const;
};

/// The options, worked out for a number of rows.
struct Plan {
  Plan(const TrainerOptions& options, std::size_t row_count);

  std::size_t rows;
  std::size_t batch_size;
  std::uint64_t epochs;
  std::uint64_t updates_per_epoch;
  Schedule schedule;
  double bias_rate;  ///< The biases' share of each update's rate.
  Penalty penalty;
  std::optional<double> clip;
  std::optional<Averaging> averaging;
  std::optional<std::uint64_t> merge_every;
  bool automatic_rate;
};

class Stepper {
 public:
  virtual ~Stepper() = default;

  /// How many batches are worth one call of `advance`.
  virtual std::size_t block_batches() const { return 1; }

  /// Makes an update for each batch in `block`, and returns the mean of the losses met on the way.
  /// Only an epoch's last batch is short. `update` counts the updates made before.
  virtual double advance(const Batch& block, std::uint64_t update) = 0;

  /// The weights that the run would return now. Asking does not change the run.
  virtual std::span<const float> result() = 0;

  /// The same, for a stepper that will not be used again, and so can spare a copy.
  virtual std::span<const float> last_result() { return result(); }

  virtual void list_state(State& state) = 0;
};

}  // namespace schuss
