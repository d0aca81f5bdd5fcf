#include "schuss/train/steppers/batch_collector.h"

#include <algorithm>

namespace schuss {

BatchCollector::BatchCollector(Objective& objective, const Plan& plan)
    : objective_(objective),
      sparse_(dynamic_cast<SparseObjective*>(&objective)),
      plan_(plan),
      gradient_(objective.layout()) {}

double BatchCollector::run(const Batch& block, std::span<float> stored, const Apply& apply) {
  if (sparse_ == nullptr) {
    double loss = 0;
    for (std::size_t first = 0; first < block.rows.size(); first += plan_.batch_size) {
      const Batch batch = block.part(first, plan_.batch_size);
      const auto rows = static_cast<float>(batch.rows.size());
      loss += rows * objective_.add_gradient(stored, batch, rows, gradient_.values());
      gradient_.touch_all();
      finish_batch(batch.rows.size(), apply);
      if (auto* in_place = dynamic_cast<InPlaceObjective*>(&objective_))
        in_place->finish_step(stored);
    }
    return loss;
  }

  std::size_t waiting = 0;
  const auto after_example = [&] {
    if (++waiting == plan_.batch_size) finish_batch(std::exchange(waiting, 0), apply);
  };
  Sink sink({.stored = stored.data(),
             .steps = &step_,
             .target = gradient_.values().data(),
             .touched = &gradient_,
             .after_example = std::cref(after_example)});
  const double loss = sparse_->visit(block, sink);
  if (waiting > 0) finish_batch(waiting, apply);
  return loss;
}

void BatchCollector::finish_batch(std::size_t rows, const Apply& apply) {
  double factor = 1 / static_cast<double>(rows);
  if (plan_.clip) factor = std::min(factor, *plan_.clip / gradient_.norm());
  apply(gradient_, static_cast<float>(factor));
}

std::size_t sparse_block_batches(const SparseObjective& objective, const Plan& plan) {
  constexpr double kBlockWeights = 1 << 23;
  constexpr double kBlockRows = 8192;
  const double rows = std::min(kBlockRows, kBlockWeights / objective.weights_per_example());
  return std::max<std::size_t>(1, static_cast<std::size_t>(rows) / plan.batch_size);
}

}  // namespace schuss
