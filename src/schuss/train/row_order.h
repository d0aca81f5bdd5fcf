// Which rows an epoch takes, and in which order. An epoch always has as many draws as there are
// rows.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/data/features.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// A shuffle that memory can keep up with. `rows` are cut into 64 stretches, and those into runs of
/// 16 neighbours. A window takes one random run from each stretch, and deals their rows out in
/// turn.
///
/// So a page is used several times while its address is still cached, and any 64 rows in a row come
/// from all over the file, even if it is sorted by label.
void shuffle_in_runs(std::span<const RowIndex> rows, Random random, std::span<RowIndex> order);

/// What importance sampling needs from the owner of the data. Both lists follow the run's rows.
struct Importance {
  /// Each row's loss at these weights, times the row's own weight squared.
  std::function<std::vector<float>(std::span<const float> weights)> losses;
  /// From now on the objective is to multiply each row's own weight by its factor. An empty list
  /// ends that.
  std::function<void(std::span<const float> factors)> reweight;
};

/// Draws depend on the seed and the epoch alone, and under importance sampling on the weights at
/// the epoch's start.
///
/// Importance sampling draws row i with chance p_i and multiplies its gradient by 1 / (n p_i),
/// which keeps the mean. The variance is least where p_i follows the gradient's norm, and for a
/// smooth loss the root of the loss bounds that. Half of the chance is spread evenly, so no factor
/// exceeds 2, however stale the losses grow.
class RowOrder {
 public:
  /// `rows` and `importance` must outlive it.
  RowOrder(std::span<const RowIndex> rows, const TrainerOptions& options, const Plan& plan,
           const Importance& importance);

  /// The epoch's rows. `resumed` says that some of them have been taken already.
  std::span<const RowIndex> start_epoch(std::uint64_t epoch, bool resumed, Stepper& stepper);
  /// Must follow the epoch's last step, even if that comes early.
  void end_epoch();

  void list_state(State& state);

 private:
  enum class Kind { kAsGiven, kShuffle, kShuffleInRuns, kFresh, kImportance };
  static Kind kind_of(const TrainerOptions& options, const Plan& plan);

  void draw_fresh(Random random);
  void find_factors(std::span<const float> weights);
  void draw_by_importance(Random random);

  std::span<const RowIndex> rows_;
  const Importance& importance_;
  Kind kind_;
  std::uint64_t seed_;
  std::size_t batch_size_;
  std::vector<RowIndex> order_;
  std::vector<float> factors_;  // 1 / (n p_i)
};

}  // namespace schuss
