// The first layer on text and other wide data. Its weights are stored as [input][output], so a
// sparse row touches one contiguous run of them for each of its entries.
//
// A sparse row's scaled features are x * scale - centre * scale. The second term is the same for
// all rows, so it goes through the layer once for each slab.
#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {
namespace {

// Calls `use(count, values, offsets)` for blocks of a row's entries: their scaled values, and where
// their weights start.
template <class Use>
void for_each_entry_block(const Examples& examples, RowIndex row, std::size_t outputs,
                          const Use& use) {
  constexpr std::size_t kBlock = 256;
  const auto& matrix = std::get<SparseMatrix>(examples.features);
  const std::vector<float>& scale = examples.scaling.scale;
  float values[kBlock];
  std::int32_t offsets[kBlock];
  for (std::size_t first = matrix.starts[row]; first < matrix.starts[row + 1]; first += kBlock) {
    const std::size_t count = std::min(kBlock, matrix.starts[row + 1] - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t column = matrix.indices[first + i];
      values[i] = matrix.values[first + i] * (scale.empty() ? 1 : scale[column]);
      offsets[i] = static_cast<std::int32_t>(column * outputs);
    }
    use(count, values, offsets);
  }
}

class WideInput final : public Layer {
 public:
  WideInput(const LayerSpec& spec, Layout& layout)
      : w_(spec.name, {spec.outputs, spec.input.size()}, true, layout) {}

  void initialize(std::span<float> weights, std::uint64_t seed) const override {
    w_.initialize(weights, seed);
  }

  Traced emit(Program& program, const Value& x) const override {
    return program.sparse_input() ? emit_sparse(program) : emit_dense(program, x);
  }

 private:
  Traced emit_dense(Program& program, const Value& x) const {
    const Value y = program.value({w_.outputs});
    program.per_slab({x, y}, [=, this](const Group& g) {
      for_each_part(g, w_.outputs, [&](Share part) {
        kernels::multiply({g.rows,
                           part.count,
                           w_.inputs,
                           {g[x], w_.inputs},
                           {g.pass.weights + w_.weight_offset + part.first, w_.outputs},
                           {g[y] + part.first, w_.outputs},
                           false,
                           g.pass.weights + w_.bias_offset + part.first});
      });
    });
    return {y, [=, this, &program](const Value& dy) {
              program.per_slab({x, dy}, [=, this](const Group& g) {
                for_each_part(g, w_.inputs, [&](Share part) {
                  add_outer_products(g, g.rows, g[x], g[dy], part);
                });
                kernels::add_column_sums({g.rows, w_.outputs}, g[dy], w_.outputs,
                                         g.pass.target + w_.bias_offset);
              });
              return Value();
            }};
  }

  Traced emit_sparse(Program& program) const {
    auto* empty_row = program.memory<float>(w_.inputs);  // The scaled features of a row of zeros.
    auto* common = program.memory<float>(w_.outputs);    // Its outputs, and then the sum of dy.
    const Value y = program.value({w_.outputs});
    program.per_slab({}, [=, this](const Group& g) {
      std::copy_n(g.pass.weights + w_.bias_offset, w_.outputs, common);
      const Scaling& scaling = g.pass.examples.scaling;
      if (scaling.centre.empty()) return;
      kernels::multiply_each(scaling.centre.data(), scaling.scale.data(), empty_row, w_.inputs);
      kernels::scale(-1, empty_row, w_.inputs);
      kernels::multiply_skipping_zeros({1,
                                        w_.outputs,
                                        w_.inputs,
                                        {empty_row, w_.inputs},
                                        {g.pass.weights + w_.weight_offset, w_.outputs},
                                        {common},
                                        true});
    });
    constexpr std::size_t kUsualEntries = 64;
    program.per_group(
        {y}, [=, this](const Group& g) { forward_sparse(g, common, g[y]); },
        8 * kUsualEntries * w_.outputs);
    return {y, [=, this, &program](const Value& dy) {
              program.per_slab({dy}, [=, this](const Group& g) {
                for_each_part(g, w_.outputs, [&](Share part) { backward_sparse(g, g[dy], part); });
                std::fill_n(common, w_.outputs, 0.0F);
                kernels::add_column_sums({g.rows, w_.outputs}, g[dy], w_.outputs, common);
                kernels::add_scaled(1, common, g.pass.target + w_.bias_offset, w_.outputs);
                if (g.pass.examples.scaling.centre.empty()) return;
                add_outer_products(g, 1, empty_row, common, {w_.inputs, 1, 0});
              });
              return Value();
            }};
  }

  void forward_sparse(const Group& group, const float* common, float* y) const {
    for (const RowIndex row : group.indices()) {
      std::copy_n(common, w_.outputs, y);
      for_each_entry_block(
          group.pass.examples, row, w_.outputs,
          [&](std::size_t count, const float* values, const std::int32_t* offsets) {
            kernels::multiply({1,
                               w_.outputs,
                               count,
                               {values},
                               {group.pass.weights + w_.weight_offset, 0, offsets},
                               {y},
                               true});
          });
      y += w_.outputs;
    }
  }

  void backward_sparse(const Group& group, const float* dy, Share part) const {
    for (const RowIndex row : group.indices()) {
      for_each_entry_block(
          group.pass.examples, row, w_.outputs,
          [&](std::size_t count, const float* values, const std::int32_t* offsets) {
            kernels::multiply({count,
                               part.count,
                               1,
                               {values, 1},
                               {dy + part.first},
                               {group.pass.target + w_.weight_offset + part.first, 0, offsets},
                               true});
          });
      dy += w_.outputs;
    }
  }

  void add_outer_products(const Group& group, std::size_t rows, const float* x, const float* dy,
                          Share inputs) const {
    kernels::multiply_skipping_zeros(
        {.m = inputs.count,
         .n = w_.outputs,
         .k = rows,
         .a = {x + inputs.first, 1},
         .b = {dy, w_.outputs},
         .c = {group.pass.target + w_.weight_offset + inputs.first * w_.outputs, w_.outputs},
         .accumulate = true,
         .a_step = w_.inputs});
  }

  template <class Work>
  static void for_each_part(const Group& group, std::size_t length, const Work& work) {
    const std::size_t parts = std::min<std::size_t>(divide_up(length, 64), 16);
    group.for_each(parts, [&](std::size_t index, int /*thread*/) {
      work({length, parts, index, kAlignedFloats});
    });
  }

  AffineWeights w_;
};

}  // namespace

bool is_wide_input(const LayerSpec& spec) {
  return spec.kind == LayerKind::kDense && spec.name == "0" && spec.input.size() >= 1024;
}

LayerPointer make_wide_input(const LayerSpec& spec, Layout& layout) {
  return std::make_unique<WideInput>(spec, layout);
}

}  // namespace schuss::net
