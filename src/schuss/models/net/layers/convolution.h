// The ways to compute a convolution. A layer takes the cheapest, by its shapes alone.
#pragma once

#include "schuss/kernels/instruction_set.h"
#include "schuss/kernels/windows.h"
#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {

/// One convolution in one Program.
struct Convolving {
  kernels::Window window;
  AffineWeights weights;
  Value x;
  Value y;

  std::size_t multiply_adds() const { return y.size() * weights.inputs; }
  /// A single example is split among threads, if its work outweighs their synchronisation.
  bool is_worth_threads(const Program& program) const {
    return program.rows() == 1 && multiply_adds() >= (1U << 20);
  }
};

/// The vectors that `count` floats fill.
inline double vectors_for(std::size_t count) {
  return static_cast<double>(divide_up(count, kernels::lanes()));
}

// The backward functions return the gradient of x, if it has one. Costs are rough cycles for an
// example.

namespace direct {
double forward_cost(const Program& program, const Convolving& c);
double backward_cost(const Convolving& c, const Value& dy);
void emit_forward(Program& program, const Convolving& c);
Value emit_backward(Program& program, const Convolving& c, const Value& dy);
}  // namespace direct

namespace winograd {
bool applies(const kernels::Window& window);
double forward_cost(const Program& program, const Convolving& c);
double backward_cost(const Program& program, const Convolving& c);
void emit_forward(Program& program, const Convolving& c);
Value emit_backward(Program& program, const Convolving& c, const Value& dy);
}  // namespace winograd

// These two serve both directions or neither, and make their own y.

/// With `pools`, it does a 2 by 2 max-pooling too.
namespace narrow {
bool applies(const Convolving& c);
double cost(const Program& program, const Convolving& c, bool pools);
Traced emit(Program& program, const Convolving& c, bool pools);
}  // namespace narrow

/// Always with a 2 by 2 max-pooling.
namespace pooled {
bool applies(const Convolving& c);
double cost(const Program& program, const Convolving& c);
Traced emit(Program& program, const Convolving& c);
}  // namespace pooled

}  // namespace schuss::net
