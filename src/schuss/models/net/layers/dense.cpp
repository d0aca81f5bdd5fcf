// A narrow dense layer goes along with each group of examples. A wide one would stream all its
// weights through the cache for every group, and need a copy of its gradient for every task. So it
// waits for the whole slab, and threads share it out by weights.
#include <algorithm>
#include <bit>

#include "schuss/kernels/columns.h"
#include "schuss/kernels/multiply_large.h"
#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

constexpr std::size_t kWideWeights = 32 << 10;
constexpr std::size_t kRowsToRepayPacking = 24;
constexpr std::size_t kStripInputs = 64;
constexpr std::size_t kSumsInTask = 64 << 10;

void multiply(const Group& g, const kernels::LargeProduct::Operands& operands) {
  const kernels::LargeProduct product(operands, g.pass.pool.threads());
  g.for_each(product.blocks(),
             [&](std::size_t block, int thread) { product.run(block, g.scratch(thread)); });
}

// A wide layer on many rows.
Traced emit_large(Program& program, const AffineWeights& w, const Value& x) {
  const kernels::Precision precision = program.precision();
  const auto stored = [w](const Group& g) {
    return kernels::Strided{g.pass.weights + w.weight_offset, w.inputs};
  };
  program.need_scratch(kernels::LargeProduct::scratch_floats());
  const Value y = program.value({w.outputs});
  program.per_slab({x, y}, [=](const Group& g) {
    multiply(g, {g.rows,
                 w.outputs,
                 w.inputs,
                 {g[x], w.inputs},
                 stored(g).transposed(),
                 g[y],
                 false,
                 g.pass.weights + w.bias_offset,
                 precision});
  });
  return {y, [=, &program](const Value& dy) {
            const Value dx = x.has_gradient ? program.value(x.shape) : dy;
            program.per_slab({x, dy, dx}, [=](const Group& g) {
              const kernels::Strided slopes = {g[dy], w.outputs};
              if (x.has_gradient) {
                multiply(g, {g.rows, w.inputs, w.outputs, slopes, stored(g), g[dx], false, nullptr,
                             precision});
              }
              multiply(g, {w.outputs,
                           w.inputs,
                           g.rows,
                           slopes.transposed(),
                           {g[x], w.inputs},
                           g.pass.target + w.weight_offset,
                           true,
                           nullptr,
                           precision});
              const auto add_biases = [&](std::size_t first, std::size_t count) {
                kernels::add_column_sums({g.rows, count}, g[dy] + first, w.outputs,
                                         g.pass.target + w.bias_offset + first);
              };
              g.pass.pool.run_ranges(w.outputs, divide_up(kSumsInTask, g.rows), add_biases);
            });
            return dx;
          }};
}

class Dense final : public Layer {
 public:
  Dense(const LayerSpec& spec, Layout& layout)
      : weights_(spec.name, {spec.outputs, spec.input.size()}, false, layout),
        wide_(weights_.outputs >= 32 && weights_.outputs * weights_.inputs > kWideWeights) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    weights_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    const std::size_t inputs = weights_.inputs;
    const std::size_t outputs = weights_.outputs;
    if (wide_) program.fetch_for_each_slab(inputs * outputs);
    if (wide_ && program.rows() >= kRowsToRepayPacking) return emit_large(program, weights_, x);
    if (wide_ && !program.training()) return {emit_few_scores(program, x)};
    const bool defers = !wide_ && defers_gradient(program);
    const Affine affine(weights_, program, wide_ ? 0 : program.rows(), !wide_ && !defers);
    const Value y = program.value({outputs});
    add_step(program, {x, y}, outputs, [=](const Group& g, std::size_t parts, std::size_t index) {
      affine.forward(g, g.rows, {g[x], inputs}, g[y], parts, index);
    });
    return {y, [=, this, &program](const Value& dy) {
              const Value dx =
                  x.has_gradient ? emit_input_gradient(program, affine, x, dy) : Value();
              const auto add = [=](const Group& g, Share of_outputs, Share of_inputs) {
                affine.add_weight_gradient(g, g.rows, {g[x], inputs}, g[dy], of_outputs, of_inputs);
              };
              const std::size_t strips = defers ? divide_up(inputs, kStripInputs) : 0;
              for (std::size_t strip = 0; strip < strips; ++strip) {
                program.at_end({x, dy}, [=](const Group& g) {
                  add(g, {outputs, 1, 0}, {inputs, strips, strip, kAlignedFloats});
                });
              }
              if (defers) return dx;
              // A split by outputs keeps each thread's weights in its own cache.
              add_step(program, {x, dy}, outputs,
                       [=](const Group& g, std::size_t parts, std::size_t index) {
                         add(g, {outputs, parts, index, kAlignedFloats}, affine.all_inputs());
                       });
              return dx;
            }};
  }

 private:
  // Few rows wait on memory for the weights. Transposed, those of a zero input need no fetching.
  Value emit_few_scores(Program& program, const Value& x) const {
    const AffineWeights w = weights_;
    const std::size_t parts = parts_of(w.outputs);
    const auto outputs = [=](std::size_t part) {
      return Share(w.outputs, parts, part, kAlignedFloats);
    };
    auto* turned = program.memory<float>(w.outputs * w.inputs);  // [part][input][output]
    for (std::size_t part = 0; part < parts; ++part) {
      const Share own = outputs(part);
      program.on_new_weights(own.count * w.inputs, [=](const float* values) {
        kernels::transpose(own.count, w.inputs, values + w.weight_offset + own.first * w.inputs,
                           w.inputs, turned + own.first * w.inputs, own.count);
      });
    }
    const Value y = program.value({w.outputs});
    add_step(program, {x, y}, w.outputs,
             [=](const Group& g, std::size_t /*parts*/, std::size_t part) {
               const Share own = outputs(part);
               const kernels::Rows<float> scores = {g[y] + own.first, w.outputs};
               for (std::size_t row = 0; row < g.rows; ++row) {
                 std::copy_n(g.pass.weights + w.bias_offset + own.first, own.count, scores[row]);
               }
               kernels::multiply_skipping_zeros({g.rows,
                                                 own.count,
                                                 w.inputs,
                                                 {g[x], w.inputs},
                                                 {turned + own.first * w.inputs, own.count},
                                                 scores,
                                                 true});
             });
    return y;
  }

  static std::size_t parts_of(std::size_t length) {
    return length < 32 ? 1 : std::bit_floor(std::clamp<std::size_t>(length / 64, 2, 16));
  }

  // Whether a task's rows are much less to hand over than its own copy of the weights' gradient.
  bool defers_gradient(const Program& program) const {
    const std::size_t task_rows = std::max(std::min<std::size_t>(program.typical_task_rows(), 16),
                                           program.rows() / Program::kMostTasks);
    return program.rows() > 1 && weights_.inputs * weights_.outputs >
                                     2 * task_rows * (weights_.inputs + weights_.outputs);
  }

  Value emit_input_gradient(Program& program, const Affine& affine, const Value& x,
                            const Value& dy) const {
    const Value dx = program.value(x.shape);
    const std::size_t inputs = weights_.inputs;
    add_step(program, {dy, dx}, inputs, [=](const Group& g, std::size_t parts, std::size_t index) {
      const Share part(inputs, parts, index, kAlignedFloats);
      for (std::size_t row = 0; row < g.rows; ++row) {
        std::fill_n(g[dx] + row * inputs + part.first, part.count, 0.0F);
      }
      affine.add_input_gradient(g, g.rows, g[dy], {g[dx], inputs}, part);
    });
    return dx;
  }

  // Adds a step that calls `work(group, parts, index)` for each part of `length` inputs or outputs.
  template <class Work>
  void add_step(Program& program, const std::vector<Value>& values, std::size_t length,
                Work work) const {
    if (!wide_) {
      return program.per_group(
          values, [=](const Group& g) { work(g, 1, 0); }, weights_.inputs * weights_.outputs);
    }
    const std::size_t parts = parts_of(length);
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
