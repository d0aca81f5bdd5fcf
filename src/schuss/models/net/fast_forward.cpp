#include "schuss/models/net/fast_forward.h"

#include "schuss/kernels/winograd.h"

namespace schuss::net {
namespace {

namespace winograd = kernels::winograd;
using winograd::kPoints;

// An odd number of cache lines, so that the six points' streams fall in different sets.
std::size_t point_stride(std::size_t floats) {
  return (divide_up(floats, kAlignedFloats) | 1) * kAlignedFloats;
}

}  // namespace

bool FastForward::pays(const Chunks& chunks, std::size_t uses) {
  const kernels::Window& w = chunks.window;
  if (w.stride != 1 || w.size < 3 || w.size > 5 || uses < 512 || chunks.out.channels < 8)
    return false;
  constexpr std::size_t kTransformCost = 16;  // In multiply-adds, for each product.
  const std::size_t fast = kPoints * winograd::tile_count(w) * (w.run() + kTransformCost);
  return 10 * fast < 9 * chunks.out.width * w.size * w.run();
}

FastForward::FastForward(const Chunks& chunks, const AffineWeights& weights, Program& program)
    : chunks_(chunks),
      tiles_(winograd::tile_count(chunks.window)),
      image_floats_(tiles_ * chunks.strip_rows * chunks.window.channels),
      strip_floats_(point_stride(chunks.images * image_floats_)),
      product_floats_(point_stride(chunks.images * chunks.band_rows * tiles_ * weights.outputs)),
      patches_(chunks.patch_offsets(tiles_, chunks.window.channels)) {
  program.need_scratch(kPoints * (strip_floats_ + product_floats_));
  const kernels::Window window = chunks.window;
  const std::size_t size = weights.outputs * window.run();
  const float* no_bias = program.memory<float>(weights.outputs);
  for (std::size_t point = 0; point < kPoints; ++point) {
    packed_.emplace_back(weights.outputs, window.run());
    program.on_new_weights(
        2 * size, [=, this, transformed = program.memory<float>(size)](const float* values) {
          winograd::transform_weights(window, point, weights.outputs * window.size,
                                      values + weights.weight_offset, transformed);
          packed_[point].pack(
              transformed, point == winograd::kBiasPoint ? values + weights.bias_offset : no_bias);
        });
  }
}

void FastForward::run(const Chunk& chunk, const float* x, float* y, float* scratch) const {
  for (std::size_t i = 0; i < chunk.images; ++i) {
    winograd::transform_input(chunks_.window, chunk.first_row, chunks_.strip_rows,
                              x + chunk.input + i * chunks_.input_size(),
                              scratch + i * image_floats_, strip_floats_);
  }
  float* products = scratch + kPoints * strip_floats_;
  for (std::size_t point = 0; point < kPoints; ++point) {
    packed_[point].apply(chunk.rows * tiles_, {scratch + point * strip_floats_, 0, patches_.data()},
                         products + point * product_floats_);
  }
  winograd::transform_output(chunks_.window, chunk.rows, chunks_.out.channels, products,
                             product_floats_, y + chunk.output);
}

}  // namespace schuss::net
