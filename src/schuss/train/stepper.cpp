#include "schuss/train/stepper.h"

#include "schuss/base/buffer.h"
#include "schuss/kernels/arrays.h"

namespace schuss {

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
  // the gain halves over the first epoch, or over several short ones. A gain that falls too late
  // costs some noise, but one that falls too soon all but stops the descent.
  constexpr std::size_t kLeastHalvingRows = 10'000;
  const auto halving =
      static_cast<double>(divide_up(std::max(rows, kLeastHalvingRows), batch_size));
  schedule.decay = penalty.l2 > 0 ? penalty.l2 * schedule.rate : 1 / halving;
  schedule.power = options.decay_power.value_or(schedule.power);
  if (options.average_from || options.average_decay) {
    const double from = std::min<double>(options.average_from.value_or(0), epochs);
    averaging = {static_cast<std::uint64_t>(from * per_epoch),
                 1 - options.average_decay.value_or(1)};
  }
}

}  // namespace schuss
