// A network's first convolution, joined with the pooling after it. Its input has few channels and
// no gradient, so as two layers it would spend most of its time moving the image between them.
#include "schuss/kernels/pooled_convolution.h"

#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

class PooledConvolution final : public Layer {
 public:
  PooledConvolution(const LayerSpec& spec, Layout& layout)
      : plan_(window_of(spec), spec.outputs),
        weights_(spec.name, {spec.outputs, spec.input.channels, spec.size, spec.size}, true,
                 layout) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    auto* filters = program.memory<float>(plan_.filter_floats());
    program.on_new_weights(plan_.filter_floats(), [=, this](const float* values) {
      kernels::transpose(plan_.outputs, plan_.taps, values + weights_.weight_offset, plan_.taps,
                         filters, plan_.pitch);
    });
    program.need_scratch(plan_.scratch_floats + 2 * plan_.filter_floats());

    const Value y = program.value({plan_.outputs, plan_.height, plan_.width});
    const bool keeps = program.training();
    const Value chosen = keeps ? program.value(y.shape) : y;
    const auto forward = [=, this](const Group& g) {
      for (std::size_t row = 0; row < g.rows; ++row) {
        kernels::convolve_and_pool(plan_, filters, g.pass.weights + weights_.bias_offset,
                                   g[x] + row * x.size(), g[y] + row * y.size(),
                                   keeps ? g[chosen] + row * y.size() : nullptr, g.scratch());
      }
    };
    program.per_group({x, y, chosen}, forward, 4 * y.size() * plan_.taps);
    return {y, [=, this, &program](const Value& dy) {
              emit_gradient(program, x, chosen, dy);
              return Value();
            }};
  }

 private:
  void emit_gradient(Program& program, const Value& x, const Value& chosen, const Value& dy) const {
    const std::size_t outputs = plan_.outputs;
    const GradientSlot weight = program.gradient_slot(weights_.weight_offset, outputs * plan_.taps);
    const GradientSlot bias = program.gradient_slot(weights_.bias_offset, outputs);
    const auto step = [=, this](const Group& g) {
      float* sums = g.scratch() + plan_.scratch_floats;
      float* turned = std::fill_n(sums, plan_.filter_floats(), 0.0F);
      for (std::size_t row = 0; row < g.rows; ++row) {
        kernels::add_pooled_filter_gradient(plan_, g[x] + row * x.size(), g[dy] + row * dy.size(),
                                            g[chosen] + row * dy.size(), sums, g.scratch());
      }
      kernels::transpose(plan_.taps, outputs, sums, plan_.pitch, turned, plan_.taps);
      kernels::add_scaled(1, turned, g.gradient(weight), weight.size);
      kernels::add_column_sums({g.rows * dy.shape.pixels(), outputs}, g[dy], outputs,
                               g.gradient(bias));
    };
    program.per_group({x, chosen, dy}, step, 2 * dy.size() * plan_.taps);
  }

  kernels::PooledConvolution plan_;
  AffineWeights weights_;
};

}  // namespace

bool is_pooled_convolution(const LayerSpec& first, const LayerSpec& second) {
  constexpr std::size_t kMostTaps = 81;  // Longer patches gain more from the general kernels.
  return (first.kind == LayerKind::kConv || first.kind == LayerKind::kWhiten) &&
         first.size * window_of(first).run() <= kMostTaps && second.kind == LayerKind::kMaxPool &&
         second.size == 2 && second.stride == 2 && second.pad == 0;
}

LayerPointer make_pooled_convolution(const LayerSpec& convolution, Layout& layout) {
  return std::make_unique<PooledConvolution>(convolution, layout);
}

}  // namespace schuss::net
