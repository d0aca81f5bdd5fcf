// How long a run with --tolerance lasts. Both of its schedules end on a rate of zero, so the noise
// of SGD is gone from the result, wherever the run stops.
//
//   restarts  The objective is measured at the end of each cycle. Its excess falls about as 1/t, so
//             the next cycle, four times as long, will lower it by a quarter as much as the last.
//   cooldown  The rate holds until the loss of an epoch has settled, and then falls.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/train/stepper.h"

namespace schuss {

class ToleranceTest {
 public:
  /// `objective` knows `rows`, which may be a sample. All arguments but `start` must outlive it.
  ToleranceTest(Objective& objective, std::span<const float> start, std::span<const RowIndex> rows,
                const TrainerOptions& options, const Plan& plan);

  /// How many updates may follow `updates` before `after_steps` must be called.
  std::uint64_t updates_until_due(std::uint64_t updates) const;
  void after_steps(std::uint64_t updates, Stepper& stepper);

  /// Whether the run ends with this epoch, whose mean loss was `loss`.
  bool is_met(std::uint64_t epochs_done, double loss);

  /// Multiplies the schedule's rate, to begin a cooldown early.
  double rate_factor(std::uint64_t update) const;

  void list_state(State& state);

 private:
  Objective& objective_;
  const TrainerOptions& options_;
  const Plan& plan_;
  std::vector<RowIndex> sample_;  // Always the same, so that its noise cancels from differences.

  double first_value_ = 0;
  double last_value_ = 0;
  std::uint64_t last_epoch_ = 0;  // 0 until it is known.
};

}  // namespace schuss
