#include "schuss/train/stepper.h"

#include <cmath>

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"

namespace schuss {
namespace {

// Each cycle ends four times as far into the run as the one before, on a whole epoch from the first
// epoch on. The last cycle is at least half of the run.
std::vector<std::uint64_t> cycle_ends(double first_epochs, double all_epochs, double per_epoch) {
  std::vector<std::uint64_t> ends;
  for (double end = std::max(first_epochs, 1 / per_epoch); 2 * end <= all_epochs; end *= 4) {
    const auto updates =
        static_cast<std::uint64_t>(std::round((end < 1 ? end : std::round(end)) * per_epoch));
    ends.push_back(updates);
  }
  ends.push_back(static_cast<std::uint64_t>(all_epochs * per_epoch));
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace

void Averaging::take_in(std::span<const float> weights, std::uint64_t update, std::span<float> mean,
                        ThreadPool& pool) const {
  const auto fresh = static_cast<float>(share(update));
  pool.run_ranges(weights.size(), 1 << 15, [&](std::size_t first, std::size_t count) {
    kernels::blend(fresh, &weights[first], 1 - fresh, &mean[first], count);
  });
}

Plan::Plan(const TrainerOptions& options, std::size_t row_count)
    : rows(row_count),
      batch_size(std::min<std::uint64_t>(options.batch_size.value_or(1), rows)),
      epochs(options.epochs.value_or(1)),
      updates_per_epoch(divide_up(rows, batch_size)),
      schedule(named_schedule(options.schedule.value_or("constant"))),
      bias_rate(options.bias_rate.value_or(1)),
      penalty(options.penalty()),
      clip(options.clip),
      merge_every(options.merge_every),
      automatic_rate(options.lr_is_suggestion) {
  const auto per_epoch = static_cast<double>(updates_per_epoch);
  schedule.rate = options.lr.value();
  schedule.factor = options.gain_factor;
  schedule.updates = epochs * updates_per_epoch;
  schedule.warmup = static_cast<std::uint64_t>(options.warmup.value_or(0) * schedule.updates);
  // Bottou's form tends to 1 / (l2 t), as l2 bounds the curvature from below. Without that bound,
  // the rate halves over the first epoch, or over several short ones. A rate that falls too late
  // costs some noise, but one that falls too soon all but stops the descent.
  constexpr std::size_t kLeastHalvingRows = 10'000;
  const auto halving =
      static_cast<double>(divide_up(std::max(rows, kLeastHalvingRows), batch_size));
  schedule.decay = penalty.l2 > 0 ? penalty.l2 * schedule.rate : 1 / halving;
  schedule.power = options.decay_power.value_or(schedule.power);
  const auto all_epochs = static_cast<double>(epochs);
  schedule.cooldown = options.period.value_or(all_epochs / 5) * per_epoch;
  if (schedule.kind == Schedule::Kind::kRestarts) {
    schedule.cycle_ends =
        cycle_ends(options.period.value_or(all_epochs / 16), all_epochs, per_epoch);
  }
  if (options.average_from || options.average_decay) {
    const double from = std::min<double>(options.average_from.value_or(0), epochs);
    averaging = {static_cast<std::uint64_t>(from * per_epoch),
                 1 - options.average_decay.value_or(1)};
  }
}

}  // namespace schuss
