// A convolution as an affine map of each patch.
#include <algorithm>

#include "schuss/models/net/chunks.h"
#include "schuss/models/net/layers/convolution.h"

namespace schuss::net::direct {
namespace {

class Steps {
 public:
  Steps(const Convolving& c, Affine affine, Program& program)
      : chunks_(c.window, c.weights.outputs, c.is_worth_threads(program)),
        strip_floats_(chunks_.out.width * chunks_.strip_rows * c.window.run()),
        patches_(chunks_.patch_offsets()),
        affine_(std::move(affine)) {
    program.need_scratch(chunks_.images * strip_floats_);
    for (std::int32_t& offset : patches_) offset /= affine_.takes_pairs() ? 2 : 1;
  }

  void forward(const Group& group, const float* x, float* y) const {
    group.for_each(
        chunks_.count(group), chunks_.is_threaded, [&](std::size_t index, float* strips) {
          const Chunk chunk = chunks_.at(group, index);
          affine_.forward(group, pixels(chunk), unfold(chunk, x, strips), y + chunk.output);
        });
  }

  // Neighbouring bands add to the same rows of dx, so threads take them in separate waves.
  void input_gradient(const Group& group, const float* dy, float* dx) const {
    std::fill_n(dx, group.rows * chunks_.input_size(), 0.0F);
    const std::size_t count = chunks_.count(group);
    const std::size_t waves =
        chunks_.is_threaded
            ? divide_up(chunks_.strip_rows, chunks_.band_rows * chunks_.window.stride)
            : 1;
    for (std::size_t wave = 0; wave < std::min(waves, count); ++wave) {
      group.for_each(divide_up(count - wave, waves), chunks_.is_threaded,
                     [&](std::size_t index, float* strips) {
                       const Chunk chunk = chunks_.at(group, index * waves + wave);
                       std::fill_n(strips, chunk.images * strip_floats_, 0.0F);
                       affine_.add_input_gradient(group, pixels(chunk), dy + chunk.output,
                                                  {strips, 0, patches_.data()},
                                                  affine_.all_outputs());
                       for (std::size_t i = 0; i < chunk.images; ++i) {
                         kernels::fold(chunks_.window, chunk.first_row, chunks_.strip_rows,
                                       strips + i * strip_floats_,
                                       dx + chunk.input + i * chunks_.input_size());
                       }
                     });
    }
  }

  void add_weight_gradient(const Group& group, const float* x, const float* dy) const {
    const std::size_t outputs = chunks_.out.channels;
    const std::size_t parts = chunks_.is_threaded && outputs >= kAlignedFloats ? 2 : 1;
    group.for_each(parts, chunks_.is_threaded, [&](std::size_t part, float* strips) {
      for (std::size_t index = 0; index < chunks_.count(group); ++index) {
        const Chunk chunk = chunks_.at(group, index);
        affine_.add_weight_gradient(group, pixels(chunk), unfold(chunk, x, strips),
                                    dy + chunk.output, {outputs, parts, part},
                                    affine_.all_inputs());
      }
    });
  }

 private:
  std::size_t pixels(const Chunk& chunk) const { return chunk.rows * chunks_.out.width; }

  kernels::Rows<const float> unfold(const Chunk& chunk, const float* x, float* strips) const {
    for (std::size_t i = 0; i < chunk.images; ++i) {
      kernels::unfold(chunks_.window, chunk.first_row, chunks_.strip_rows,
                      x + chunk.input + i * chunks_.input_size(), strips + i * strip_floats_);
    }
    if (affine_.takes_pairs()) kernels::to_pairs(strips, chunk.images * strip_floats_, strips);
    return {strips, 0, patches_.data()};
  }

  Chunks chunks_;
  std::size_t strip_floats_;  // For one image of a chunk.
  std::vector<std::int32_t> patches_;
  Affine affine_;
};

std::size_t uses_of_weights(const Program& program, const Convolving& c) {
  return program.uses_of_weights() * c.y.shape.pixels();
}

// bfloat16 values come in pairs, so every patch must start at an even offset.
kernels::Precision precision_of(const Program& program, const Convolving& c) {
  return c.window.run() * c.window.stride % 2 == 0 ? program.precision()
                                                   : kernels::Precision::kFloat32;
}

}  // namespace

double forward_cost(const Program& program, const Convolving& c) {
  const std::size_t lanes = c.y.shape.pixels() * (c.weights.inputs + 8) * (c.weights.outputs + 4);
  return vectors_for(lanes) / (precision_of(program, c) == kernels::Precision::kFloat32 ? 2 : 3.6);
}

double backward_cost(const Convolving& c, const Value& dy) {
  // For a pixel. Few outputs leave a dense product's tiles low, and a ReLU adds to the zeros.
  const double patch = vectors_for(c.weights.inputs);
  const auto outputs = static_cast<double>(c.weights.outputs);
  const double dense = (outputs + 3) * (0.3 + 0.56 * patch);
  const double marking = 12 / static_cast<double>(kernels::lanes());
  const double skipping = outputs * (marking + (dy.density < 1 ? 0.6 * dy.density : 1) * patch);

  const double products = static_cast<double>(c.y.shape.pixels()) * std::min(dense, skipping);
  const double unfolding =
      2 * static_cast<double>(c.y.shape.width * c.window.height) * vectors_for(c.window.run());
  return (c.x.has_gradient ? 2 : 1) * (products + unfolding);
}

void emit_forward(Program& program, const Convolving& c) {
  const Steps steps(
      c, {c.weights, program, uses_of_weights(program, c), false, precision_of(program, c)},
      program);
  program.per_group(
      {c.x, c.y}, [=](const Group& g) { steps.forward(g, g[c.x], g[c.y]); }, c.multiply_adds());
}

Value emit_backward(Program& program, const Convolving& c, const Value& dy) {
  Affine affine(c.weights, program, 0, true);
  if (c.x.has_gradient && uses_of_weights(program, c) >= 256) affine.align_weights(program);
  const Steps steps(c, affine, program);
  Value dx;
  if (c.x.has_gradient) {
    dx = program.value(c.x.shape);
    program.per_group(
        {dy, dx}, [=](const Group& g) { steps.input_gradient(g, g[dy], g[dx]); },
        c.multiply_adds());
  }
  program.per_group(
      {c.x, dy}, [=](const Group& g) { steps.add_weight_gradient(g, g[c.x], g[dy]); },
      c.multiply_adds());
  return dx;
}

}  // namespace schuss::net::direct
