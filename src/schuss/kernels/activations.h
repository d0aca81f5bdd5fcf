// Functions applied to each value alone. Any output may be the same memory as an input.
#pragma once

#include <cstddef>

namespace schuss::kernels {

struct Activation {
  enum Kind { kRelu, kLeakyRelu, kElu, kTanh, kSigmoid, kSilu, kGelu };
  Kind kind;
  float slope = 0;  ///< Of a leaky ReLU, below zero. Never negative.

  /// Whether the derivative needs the input. For the others the output will do, so they can
  /// overwrite their input.
  bool needs_input() const { return kind == kSilu || kind == kGelu; }
};

void activate(Activation activation, const float* x, float* y, std::size_t count);

/// dx = dy * the derivative. `saved` is the input or the output, as needs_input says.
void activation_gradient(Activation activation, const float* saved, const float* dy, float* dx,
                         std::size_t count);

}  // namespace schuss::kernels
