#include "schuss/pipeline/run/refinement.h"

#include <algorithm>
#include <cmath>

namespace schuss {

const linear::LinearModel* refinable_model(const Model& model, const TrainerOptions& asked) {
  if (asked.optimizer || asked.lr || asked.rule) return nullptr;
  return dynamic_cast<const linear::LinearModel*>(&model);
}

std::uint64_t refine_if_held_back(const linear::LinearRun& run, const TrainerOptions& asked,
                                  const Observers& observers, Buffer<float>& weights,
                                  Progress& progress, ThreadPool& pool) {
  if (!linear::is_held_back(run, weights)) return 0;
  LbfgsOptions options;
  options.most_steps = std::min(options.most_steps, asked.epochs.value_or(options.most_steps));
  options.on_progress = [&](const Progress& own) {
    return progress.seconds + own.seconds < asked.time_limit.value_or(HUGE_VAL) &&
           (!observers.on_progress || observers.on_progress(progress));
  };
  Buffer<float> before;
  if (observers.validate) before = Buffer<float>(std::span<const float>(weights));
  const Progress refined = linear::refine(run, weights, options, pool).progress;
  if (refined.updates == 0) return 0;
  progress.samples_seen += refined.samples_seen;
  progress.updates += refined.updates;
  progress.seconds += refined.seconds;
  if (observers.validate && observers.validate(before) < observers.validate(weights)) {
    weights = std::move(before);
    return 0;
  }
  return refined.updates;
}

}  // namespace schuss
