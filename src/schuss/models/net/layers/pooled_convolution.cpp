// A network's first convolution, joined with the pooling after it. Its input has few channels and
// no gradient, so as two layers it would spend most of its time moving the image between them.
#include "schuss/kernels/pooled_convolution.h"

#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/convolution.h"

namespace schuss::net::pooled {
namespace {

using Plan = kernels::PooledConvolution;

void emit_gradient(Program& program, const Plan& plan, const Convolving& c, const Value& chosen,
                   const Value& dy) {
  const std::size_t outputs = plan.outputs;
  const GradientSlot weight = program.gradient_slot(c.weights.weight_offset, outputs * plan.taps);
  const GradientSlot bias = program.gradient_slot(c.weights.bias_offset, outputs);
  const Value x = program.recall(c.x);
  const auto step = [=](const Group& g) {
    float* sums = g.scratch() + plan.scratch_floats;
    float* transposed = std::fill_n(sums, plan.filter_floats(), 0.0F);
    for (std::size_t row = 0; row < g.rows; ++row) {
      kernels::add_pooled_filter_gradient(plan, g[x] + row * x.size(), g[dy] + row * dy.size(),
                                          g[chosen] + row * dy.size(), sums, g.scratch());
    }
    kernels::transpose(plan.taps, outputs, sums, plan.pitch, transposed, plan.taps);
    kernels::add_scaled(1, transposed, g.gradient(weight), weight.size);
    kernels::add_column_sums({g.rows * dy.shape.pixels(), outputs}, g[dy], outputs,
                             g.gradient(bias));
  };
  program.per_group({x, chosen, dy}, step, 2 * dy.size() * plan.taps);
}

}  // namespace

bool applies(const Convolving& c) {
  constexpr std::size_t kMostTaps = 81;  // Longer patches gain more from the general kernels.
  return !c.x.has_gradient && c.weights.inputs <= kMostTaps;
}

double cost(const Program& program, const Convolving& c) {
  const auto taps = static_cast<double>(c.weights.inputs);
  return static_cast<double>(c.y.shape.pixels()) * vectors_for(c.weights.outputs) *
         ((program.training() ? 0.8 : 0.5) * taps + 2);
}

Traced emit(Program& program, const Convolving& c) {
  const Plan plan(c.window, c.weights.outputs);
  const AffineWeights w = c.weights;
  auto* filters = program.memory<float>(plan.filter_floats());
  program.on_new_weights(plan.filter_floats(), [=](const float* values) {
    kernels::transpose(plan.outputs, plan.taps, values + w.weight_offset, plan.taps, filters,
                       plan.pitch);
  });
  program.need_scratch(plan.scratch_floats + 2 * plan.filter_floats());

  const Value y = program.value({plan.outputs, plan.height, plan.width});
  const bool keeps = program.training();
  const Value chosen = keeps ? program.value(y.shape) : y;
  const auto forward = [=, x = c.x](const Group& g) {
    for (std::size_t row = 0; row < g.rows; ++row) {
      kernels::convolve_and_pool(plan, filters, g.pass.weights + w.bias_offset,
                                 g[x] + row * x.size(), g[y] + row * y.size(),
                                 keeps ? g[chosen] + row * y.size() : nullptr, g.scratch());
    }
  };
  program.per_group({c.x, y, chosen}, forward, 4 * y.size() * plan.taps);
  return {y, [=, &program](const Value& dy) {
            emit_gradient(program, plan, c, chosen, dy);
            return Value();
          }};
}

}  // namespace schuss::net::pooled
