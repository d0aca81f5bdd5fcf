#include "schuss/optim/sparse_objective.h"

namespace schuss {

double SparseObjective::add_gradient(std::span<const float> weights, const Batch& batch,
                                     float scale, std::span<float> target) {
  const auto count = static_cast<double>(batch.rows.size());
  const Sink::Terms terms = {.step = static_cast<float>(scale / count)};
  const Sink::Step step = {terms, terms};
  Sink sink({.stored = weights.data(), .steps = &step, .target = target.data()});
  return visit(batch, sink) / count;
}

double SparseObjective::loss(std::span<const float> weights, const Batch& batch) {
  return SparseObjective::add_gradient(weights, batch, 0, {});
}

}  // namespace schuss
