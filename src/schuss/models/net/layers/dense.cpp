// A narrow dense layer goes along with each group of examples. A wide one would stream all its
// weights through the cache for every group, and need a copy of its gradient for every task. So it
// waits for the whole slab, and threads share it out by weights.
#include <algorithm>
#include <bit>

#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

constexpr std::size_t kWideWeights = 32 << 10;
constexpr std::size_t kRowsToSharePacked = 128;

class Dense final : public Layer {
 public:
  Dense(const LayerSpec& spec, Layout& layout)
      : weights_(spec.name, {spec.outputs, spec.input.size()}, false, layout),
        wide_(weights_.outputs >= 32 && weights_.outputs * weights_.inputs > kWideWeights) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    // Packed weights would move between the cores' caches at every update, which costs more than
    // packing saves on a small batch.
    const bool stays_unpacked = wide_ && program.training() && program.rows() < kRowsToSharePacked;
    const Affine affine(weights_, program, stays_unpacked ? 0 : program.rows(), !wide_);
    const std::size_t inputs = weights_.inputs;
    const std::size_t outputs = weights_.outputs;
    if (wide_) program.fetch_for_each_slab(inputs * outputs);
    const Value y = program.value({outputs});
    add_step(program, {x, y}, outputs, [=](const Group& g, std::size_t parts, std::size_t index) {
      affine.forward(g, g.rows, {g[x], inputs}, g[y], parts, index);
    });
    return {y, [=, this, &program](const Value& dy) {
              Value dx;
              if (x.has_gradient) {
                dx = program.value(x.shape);
                add_step(program, {dy, dx}, inputs,
                         [=](const Group& g, std::size_t parts, std::size_t index) {
                           const Share part(inputs, parts, index, kAlignedFloats);
                           for (std::size_t row = 0; row < g.rows; ++row) {
                             std::fill_n(g[dx] + row * inputs + part.first, part.count, 0.0F);
                           }
                           affine.add_input_gradient(g, g.rows, g[dy], {g[dx], inputs}, part);
                         });
              }
              // A split by outputs keeps each thread's weights in its own cache. Once the rows
              // outweigh the weights, it is better that each thread reads only some of their
              // inputs.
              const bool by_inputs = program.rows() >= outputs / 2;
              add_step(program, {x, dy}, by_inputs ? inputs : outputs,
                       [=](const Group& g, std::size_t parts, std::size_t index) {
                         const auto part = [&](std::size_t length, bool split) {
                           return split ? Share(length, parts, index, kAlignedFloats)
                                        : Share(length, 1, 0);
                         };
                         affine.add_weight_gradient(g, g.rows, {g[x], inputs}, g[dy],
                                                    part(outputs, !by_inputs),
                                                    part(inputs, by_inputs));
                       });
              return dx;
            }};
  }

 private:
  // Adds a step that calls `work(group, parts, index)` for each part of `length` inputs or outputs.
  template <class Work>
  void add_step(Program& program, const std::vector<Value>& values, std::size_t length,
                Work work) const {
    if (!wide_) {
      return program.per_group(
          values, [=](const Group& g) { work(g, 1, 0); }, weights_.inputs * weights_.outputs);
    }
    const std::size_t parts =
        length < 32 ? 1 : std::bit_floor(std::clamp<std::size_t>(length / 64, 2, 16));
    program.per_slab(values, [=](const Group& g) {
      g.for_each(parts, [&](std::size_t index, int /*thread*/) { work(g, parts, index); });
    });
  }

  AffineWeights weights_;
  bool wide_;
};

}  // namespace

LayerPointer make_dense(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<Dense>(spec, layout);
}

}  // namespace schuss::net
