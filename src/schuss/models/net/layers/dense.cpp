// A narrow dense layer goes along with each group of examples. A wide one would stream all its
// weights through the cache for every group, and need a copy of its gradient for every task. So it
// waits for the whole slab, and threads share it out by weights.
#include <algorithm>

#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"
#include "schuss/models/net/layers/wide_dense.h"

namespace schuss::net {
namespace {

constexpr std::size_t kWideWeights = 32 << 10;
constexpr std::size_t kStripInputs = 64;

// Whether a task's rows are much less to hand over than its own copy of the weights' gradient.
bool defers_gradient(const Program& program, const AffineWeights& w) {
  const std::size_t task_rows = program.typical_task_rows();
  return program.rows() > 1 && w.inputs * w.outputs > 2 * task_rows * (w.inputs + w.outputs);
}

Traced emit_narrow(Program& program, const AffineWeights& w, const Value& x) {
  const bool defers = defers_gradient(program, w);
  const Affine affine(w, program, program.rows(), !defers);
  const std::size_t work = w.inputs * w.outputs;
  const Value y = program.value({w.outputs});
  program.per_group(
      {x, y},
      [=](const Group& g) {
        affine.forward(g, g.rows, {g[x], w.inputs}, g[y]);
      },
      work);
  return {y, [=, &program](const Value& dy) {
            const Value dx = x.has_gradient ? program.value(x.shape) : Value();
            const auto to_inputs = [=](const Group& g) {
              std::fill_n(g[dx], g.rows * w.inputs, 0.0F);
              affine.add_input_gradient(g, g.rows, g[dy], {g[dx], w.inputs}, affine.all_outputs());
            };
            if (x.has_gradient) program.per_group({dy, dx}, to_inputs, work);

            const std::size_t strips = defers ? divide_up(w.inputs, kStripInputs) : 1;
            for (std::size_t strip = 0; strip < strips; ++strip) {
              const auto to_weights = [=](const Group& g) {
                affine.add_weight_gradient(g, g.rows, {g[x], w.inputs}, g[dy], affine.all_outputs(),
                                           {w.inputs, strips, strip, kAlignedFloats});
              };
              defers ? program.at_end({x, dy}, to_weights)
                     : program.per_group({x, dy}, to_weights, work);
            }
            return dx;
          }};
}

class Dense final : public Layer {
 public:
  Dense(const LayerSpec& spec, Layout& layout)
      : weights_(spec.name, {spec.outputs, spec.input.size()}, false, layout) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const bool wide = weights_.outputs >= 32 && weights_.outputs * weights_.inputs > kWideWeights;
    return (wide ? emit_wide_dense : emit_narrow)(program, weights_, x);
  }

 private:
  AffineWeights weights_;
};

}  // namespace

LayerPointer make_dense(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<Dense>(spec, layout);
}

}  // namespace schuss::net
