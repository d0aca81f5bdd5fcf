#include "schuss/train/tolerance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schuss/optim/sample.h"
#include "schuss/train/stop_rules.h"

namespace schuss {

ToleranceTest::ToleranceTest(Objective& objective, std::span<const float> start,
                             std::span<const RowIndex> rows, const TrainerOptions& options,
                             const Plan& plan)
    : objective_(objective), options_(options), plan_(plan) {
  if (plan.schedule.cycle_ends.size() < 2) return;
  Random random(options.seed, Purpose::kHoldOut);
  sample_ = sample_of(rows, std::clamp<std::size_t>(rows.size() / 64, 1024, 16384), random);
  first_value_ = objective_value(objective, start, {sample_, options.seed}, plan.penalty);
}

std::uint64_t ToleranceTest::updates_until_due(std::uint64_t updates) const {
  const std::vector<std::uint64_t>& ends = plan_.schedule.cycle_ends;
  const auto next = std::ranges::upper_bound(ends, updates);
  return next != ends.end() ? *next - updates : std::numeric_limits<std::uint64_t>::max();
}

void ToleranceTest::after_steps(std::uint64_t updates, Stepper& stepper) {
  const std::vector<std::uint64_t>& ends = plan_.schedule.cycle_ends;
  if (sample_.empty() || !std::ranges::binary_search(ends, updates)) return;
  const double value =
      objective_value(objective_, stepper.result(), {sample_, options_.seed}, plan_.penalty);
  const double fall = std::exchange(last_value_, value) - value;
  if (updates == ends.front() || updates < plan_.updates_per_epoch) return;

  const std::uint64_t epochs = updates / plan_.updates_per_epoch;
  const double start = std::abs(first_value_);
  const double least =
      *options_.tolerance * std::min(std::max(2 * value, options_.tolerance_floor * start), start);
  const double next_fall_per_epoch = std::abs(fall) / 4 / (4 * static_cast<double>(epochs));
  // A last cycle that made most of the progress shows a long, shallow valley, and no slowing down.
  const bool slowing = fall <= std::max(least, (first_value_ - value) / 2);
  if (next_fall_per_epoch <= least && slowing) last_epoch_ = epochs;
}

bool ToleranceTest::is_met(std::uint64_t epochs_done, double loss) {
  if (plan_.schedule.kind == Schedule::Kind::kCooldown && last_epoch_ == 0) {
    if (epochs_done == 1) first_value_ = std::abs(loss);
    // Near the optimum, the objective's excess goes as the square of the loss's change.
    const double least_change = 5 * std::sqrt(*options_.tolerance) * first_value_;
    if (std::abs(std::exchange(last_value_, loss) - loss) < least_change && epochs_done > 1) {
      const double falling = plan_.schedule.cooldown / static_cast<double>(plan_.updates_per_epoch);
      last_epoch_ =
          std::min(epochs_done + static_cast<std::uint64_t>(std::ceil(falling)), plan_.epochs);
    }
  }
  return epochs_done == last_epoch_;
}

double ToleranceTest::rate_factor(std::uint64_t update) const {
  if (last_epoch_ == 0 || last_epoch_ == plan_.epochs) return 1;
  const auto left = static_cast<double>(last_epoch_ * plan_.updates_per_epoch - update);
  return std::min(left / plan_.schedule.cooldown, 1.0);
}

void ToleranceTest::list_state(State& state) {
  state.add_number("tolerance_first_value", first_value_);
  state.add_number("tolerance_last_value", last_value_);
  state.add_number("tolerance_last_epoch", last_epoch_);
}

}  // namespace schuss
