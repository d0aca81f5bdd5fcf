// Many rows wait on arithmetic, and repay packing. Few rows wait on memory for the weights.
#include "schuss/models/net/layers/wide_dense.h"

#include <algorithm>
#include <bit>

#include "schuss/kernels/columns.h"
#include "schuss/kernels/multiply_large.h"

namespace schuss::net {
namespace {

constexpr std::size_t kRowsToRepayPacking = 24;
constexpr std::size_t kCachedWeights = 512 << 10;  // In all cores together.
constexpr std::size_t kBandWeights = 64 << 10;     // Well within one second-level cache.
constexpr std::size_t kSumsInTask = 64 << 10;

void multiply_on_threads(const Group& g, const kernels::LargeProduct::Operands& operands) {
  const kernels::LargeProduct product(operands, g.pass.pool.threads());
  g.for_each(product.blocks(),
             [&](std::size_t block, int thread) { product.run(block, g.scratch(thread)); });
}

Traced emit_for_many_rows(Program& program, const AffineWeights& w, const Value& x) {
  const kernels::Precision precision = program.precision();
  // A split by outputs keeps each thread's weights in its own cache, which counts until the rows
  // outweigh them.
  using Cut = kernels::LargeProduct::Cut;
  const bool by_outputs = program.rows() <= w.outputs;
  const auto stored = [w](const Group& g) {
    return kernels::Strided{g.pass.weights + w.weight_offset, w.inputs};
  };
  program.need_scratch(kernels::LargeProduct::scratch_floats());
  const Value y = program.value({w.outputs});
  program.per_slab({x, y}, [=](const Group& g) {
    multiply_on_threads(g, {g.rows,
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
                multiply_on_threads(g, {g.rows, w.inputs, w.outputs, slopes, stored(g), g[dx],
                                        false, nullptr, precision});
              }
              multiply_on_threads(g, {w.outputs,
                                      w.inputs,
                                      g.rows,
                                      slopes.transposed(),
                                      {g[x], w.inputs},
                                      g.pass.target + w.weight_offset,
                                      true,
                                      nullptr,
                                      precision,
                                      by_outputs ? Cut::kRows : Cut::kAny});
              const auto add_biases = [&](std::size_t first, std::size_t count) {
                kernels::add_column_sums({g.rows, count}, g[dy] + first, w.outputs,
                                         g.pass.target + w.bias_offset + first);
              };
              g.pass.pool.run_ranges(w.outputs, divide_up(kSumsInTask, g.rows), add_biases);
            });
            return dx;
          }};
}

std::size_t parts_of(const AffineWeights& w) {
  return std::bit_floor(std::clamp<std::size_t>(w.outputs / 64, 2, 16));
}

Share outputs_of(const AffineWeights& w, std::size_t part) {
  return {w.outputs, parts_of(w), part, kAlignedFloats};
}

// Each part of the weights stays with one thread, and is fetched once for both gradients.
Value emit_backward_for_few_rows(Program& program, const AffineWeights& w, const Affine& affine,
                                 const Value& x, const Value& dy) {
  const Value dx = x.has_gradient ? program.value(x.shape) : dy;
  const std::size_t stride =
      x.has_gradient ? round_up(program.rows() * w.inputs, kAlignedFloats) : 0;
  auto* partial = program.memory<float>(parts_of(w) * stride);  // Each part's share of dx.
  program.per_slab({x, dy, dx}, [=](const Group& g) {
    g.for_each(parts_of(w), [&](std::size_t part, int /*thread*/) {
      const Share own = outputs_of(w, part);
      const std::size_t bands = x.has_gradient ? divide_up(own.count * w.inputs, kBandWeights) : 1;
      std::fill_n(partial + part * stride, stride, 0.0F);
      for (std::size_t index = 0; index < bands; ++index) {
        Share band(own.count, bands, index, kAlignedFloats);
        band.first += own.first;
        if (band.count == 0) continue;
        if (x.has_gradient) {
          affine.add_input_gradient(g, g.rows, g[dy], {partial + part * stride, w.inputs}, band);
        }
        affine.add_weight_gradient(g, g.rows, {g[x], w.inputs}, g[dy], band, affine.all_inputs());
      }
    });
    const auto add_parts = [&](std::size_t first, std::size_t count) {
      std::fill_n(g[dx] + first, count, 0.0F);
      kernels::add_column_sums({parts_of(w), count}, partial + first, stride, g[dx] + first);
    };
    if (x.has_gradient)
      g.pass.pool.run_ranges(g.rows * w.inputs, kSumsInTask / parts_of(w), add_parts);
  });
  return dx;
}

Traced emit_for_few_rows(Program& program, const AffineWeights& w, const Value& x) {
  const Affine affine(w, program, 0, false);
  const Value y = program.value({w.outputs});
  program.per_slab({x, y}, [=](const Group& g) {
    g.for_each(parts_of(w), [&](std::size_t part, int /*thread*/) {
      affine.forward(g, g.rows, {g[x], w.inputs}, g[y], outputs_of(w, part));
    });
  });
  return {y, [=, &program](const Value& dy) {
            return emit_backward_for_few_rows(program, w, affine, x, dy);
          }};
}

// In scoring the weights may be kept transposed, and then those of a zero input need no fetching.
Value emit_transposed(Program& program, const AffineWeights& w, const Value& x) {
  auto* transposed = program.memory<float>(w.outputs * w.inputs);  // [part][input][output]
  for (std::size_t part = 0; part < parts_of(w); ++part) {
    const Share own = outputs_of(w, part);
    program.on_new_weights(own.count * w.inputs, [=](const float* values) {
      kernels::transpose(own.count, w.inputs, values + w.weight_offset + own.first * w.inputs,
                         w.inputs, transposed + own.first * w.inputs, own.count);
    });
  }
  const Value y = program.value({w.outputs});
  program.per_slab({x, y}, [=](const Group& g) {
    g.for_each(parts_of(w), [&](std::size_t part, int /*thread*/) {
      const Share own = outputs_of(w, part);
      const kernels::Rows<float> scores = {g[y] + own.first, w.outputs};
      for (std::size_t row = 0; row < g.rows; ++row) {
        std::copy_n(g.pass.weights + w.bias_offset + own.first, own.count, scores[row]);
      }
      kernels::multiply_skipping_zeros({g.rows,
                                        own.count,
                                        w.inputs,
                                        {g[x], w.inputs},
                                        {transposed + own.first * w.inputs, own.count},
                                        scores,
                                        true});
    });
  });
  return y;
}

}  // namespace

Traced emit_wide_dense(Program& program, const AffineWeights& weights, const Value& x) {
  const std::size_t size = weights.inputs * weights.outputs;
  program.fetch_for_each_slab(size);
  if (program.rows() >= kRowsToRepayPacking) return emit_for_many_rows(program, weights, x);
  if (!program.training() && size > kCachedWeights) return {emit_transposed(program, weights, x)};
  return emit_for_few_rows(program, weights, x);
}

}  // namespace schuss::net
