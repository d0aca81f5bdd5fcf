#include "schuss/optim/objective.h"

#include "schuss/base/buffer.h"

namespace schuss {

double Objective::loss(std::span<const float> weights, const Batch& batch) {
  Buffer<float> unused(weights.size());
  return add_gradient(weights, batch, 1, unused);
}

}  // namespace schuss
