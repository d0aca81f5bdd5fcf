#include "schuss/models/net/layers/affine.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/random.h"
#include "schuss/kernels/columns.h"

namespace schuss::net {

AffineWeights::AffineWeights(const std::string& layer, std::vector<std::size_t> shape,
                             bool channels_last, Layout& layout)
    : outputs(shape.front()),
      weight_offset(
          layout.add({layer + ".weight", std::move(shape), Role::kWeight, channels_last})) {
  inputs = layout.tensors().back().size() / outputs;
  bias_offset = layout.add({layer + ".bias", {outputs}, Role::kBias});
}

void AffineWeights::initialize(std::span<float> weights, std::uint64_t seed) const {
  const double bound = 1 / std::sqrt(static_cast<double>(inputs));
  Random random(seed, Purpose::kInitialWeights, weight_offset);
  for (const auto part :
       {weights.subspan(weight_offset, outputs * inputs), weights.subspan(bias_offset, outputs)}) {
    for (float& weight : part) weight = static_cast<float>(random.uniform(-bound, bound));
  }
}

Affine::Affine(const AffineWeights& weights, Program& program, std::size_t uses, bool per_group,
               kernels::Precision precision)
    : w_(weights), weight_slot_{w_.weight_offset}, bias_slot_{w_.bias_offset} {
  const std::size_t size = w_.outputs * w_.inputs;
  if (per_group) {
    weight_slot_ = program.gradient_slot(w_.weight_offset, size);
    bias_slot_ = program.gradient_slot(w_.bias_offset, w_.outputs);
  }
  // Packing a weight costs about as much as 30 of its multiply-adds. A long dot product is nearly
  // as fast as the packed form, so the uses must grow with its length.
  if (uses < std::max<std::size_t>(8, w_.inputs / 6)) return;
  packed_ = std::make_shared<kernels::PackedWeights>(w_.outputs, w_.inputs, precision);
  program.on_new_weights(size, [w = w_, packed = packed_](const float* values) {
    packed->pack(values + w.weight_offset, values + w.bias_offset);
  });
}

void Affine::forward(const Group& group, std::size_t rows, kernels::Rows<const float> x,
                     float* y) const {
  packed_ ? packed_->apply(rows, x, y) : forward(group, rows, x, y, all_outputs());
}

void Affine::forward(const Group& group, std::size_t rows, kernels::Rows<const float> x, float* y,
                     Share outputs) const {
  const float* weights = group.pass.weights;
  kernels::multiply_transposed(
      {.m = rows,
       .n = outputs.count,
       .k = w_.inputs,
       .a = x,
       .b = {weights + w_.weight_offset + outputs.first * w_.inputs, w_.inputs},
       .c = {y + outputs.first, w_.outputs},
       .bias = weights + w_.bias_offset + outputs.first});
}

void Affine::align_weights(Program& program) {
  const std::size_t stride = round_up(w_.inputs, kAlignedFloats);
  if (stride == w_.inputs) return;
  auto* copy = program.memory<float>(w_.outputs * stride);
  aligned_ = {copy, stride};
  program.on_new_weights(w_.outputs * w_.inputs / 4, [w = w_, copy, stride](const float* values) {
    for (std::size_t row = 0; row < w.outputs; ++row) {
      std::copy_n(values + w.weight_offset + row * w.inputs, w.inputs, copy + row * stride);
    }
  });
}

void Affine::add_input_gradient(const Group& group, std::size_t rows, const float* dy,
                                kernels::Rows<float> dx, Share outputs) const {
  const kernels::Rows<const float> stored = {group.pass.weights + w_.weight_offset, w_.inputs};
  kernels::multiply_skipping_zeros(
      {.m = rows,
       .n = w_.inputs,
       .k = outputs.count,
       .a = {dy + outputs.first, w_.outputs},
       .b = (aligned_.data != nullptr ? aligned_ : stored).from(outputs.first, 0),
       .c = dx,
       .accumulate = true});
}

void Affine::add_weight_gradient(const Group& group, std::size_t rows, kernels::Rows<const float> x,
                                 const float* dy, Share outputs, Share inputs) const {
  const kernels::Rows<float> gradient = {group.gradient(weight_slot_), w_.inputs};
  kernels::multiply_skipping_zeros({.m = outputs.count,
                                    .n = inputs.count,
                                    .k = rows,
                                    .a = {dy + outputs.first, 1},
                                    .b = x.from(0, inputs.first),
                                    .c = gradient.from(outputs.first, inputs.first),
                                    .accumulate = true,
                                    .a_step = w_.outputs});
  if (inputs.first > 0) return;
  kernels::add_column_sums({rows, outputs.count}, dy + outputs.first, w_.outputs,
                           group.gradient(bias_slot_) + outputs.first);
}

}  // namespace schuss::net
