// One pass over memory for each update rule. Each also clears the gradient for the next step.
#pragma once

#include <cstddef>

namespace schuss::kernels {

/// The operands of every rule. `l2 * w` joins the gradient. `l1` then pulls each weight towards
/// zero by `l1` times that weight's own rate, stopping at zero (the proximal step).
struct UpdateOperands {
  float* weights;
  float* gradient;
  std::size_t count;
  float learning_rate;
  float l2;
  float l1;
};

void sgd_update(const UpdateOperands& step);
void momentum_update(const UpdateOperands& step, float* velocity, float momentum, bool nesterov);
void adagrad_update(const UpdateOperands& step, float* squares, float epsilon);

struct AdamStep {
  float beta1;
  float beta2;
  float epsilon;
  float mean_correction;    ///< 1 / (1 - beta1^t)
  float square_correction;  ///< 1 / (1 - beta2^t)
  float shrink;             ///< Multiplies the weights first, for decoupled decay.
};
void adam_update(const UpdateOperands& step, float* mean, float* square, const AdamStep& adam);

}  // namespace schuss::kernels
