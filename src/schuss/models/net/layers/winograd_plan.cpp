#include "schuss/models/net/layers/winograd_plan.h"

#include <algorithm>

namespace schuss::net::winograd {
namespace {

// Transforms [row][tap][channel] filters. In bfloat16 they pass through a small buffer, a few at a
// time.
class FilterTransform {
 public:
  FilterTransform(Program& program, const Plan& plan, std::size_t rows, std::size_t channels)
      : tiling_(plan.filters(channels)), is_bfloat16_(plan.is_bfloat16()) {
    const Room room(is_bfloat16_ ? divide_up(rows, 2) : rows, channels);
    result_ = room.at(program.memory<float>(room.floats()), all(rows));
    const Room small(kAlignedFloats, channels);
    if (is_bfloat16_) staging_ = small.at(program.memory<float>(small.floats()), all(0));
  }

  const Spectrum& result() const { return result_; }

  void run(const float* filters) const {
    if (!is_bfloat16_) return kernels::winograd::evaluate(tiling_, filters, result_);
    for (Spectrum few = staging_; few.first < result_.count; few.first += few.count) {
      few.count = std::min(kAlignedFloats, result_.count - few.first);
      kernels::winograd::evaluate(tiling_, filters, few);
      for (std::size_t p = 0; p < kPoints; ++p) {
        Blocked to = result_[p];
        to.data += few.first / 2 * kernels::lanes();
        kernels::pair_rows(few.count, tiling_.channels, few[p], to);
      }
    }
  }

 private:
  Tiling tiling_;
  bool is_bfloat16_;
  Spectrum result_{};
  Spectrum staging_{};
};

}  // namespace

Spectrum part_of(const Spectrum& whole, Share tiles) {
  return {{whole.matrix.data + tiles.first * kernels::lanes(), whole.matrix.height},
          whole.point_stride,
          tiles.first,
          tiles.count};
}

Plan::Plan(const Program& program, const Convolving& c)
    : inputs(c.window.channels), outputs(c.weights.outputs), precision(program.precision()) {
  const kernels::Window& w = c.window;
  const std::size_t step = kernels::winograd::kSide + 1 - w.size;
  const std::size_t down = divide_up(w.out_height(), step);
  const std::size_t across = divide_up(w.out_width(), step);
  x = {inputs, w.height, w.width, step, w.pad, down, across};
  y = {outputs, w.out_height(), w.out_width(), step, 0, down, across};
  tiles = down * across;
}

Tiling Plan::filters(std::size_t channels) const {
  const std::size_t size = kernels::winograd::kSide + 1 - x.step;
  return {channels, size, size, size};
}

Spectrum Plan::forward_filters(Program& program, const AffineWeights& weights) const {
  const FilterTransform transform(program, *this, inputs, outputs);
  auto* transposed = program.memory<float>(weights.outputs * weights.inputs);
  program.on_new_weights(
      kPoints * inputs * outputs, [=, w = weights, channels = inputs](const float* values) {
        const std::size_t taps = w.inputs / channels;
        for (std::size_t tap = 0; tap < taps; ++tap) {  // To [input][tap][output].
          kernels::transpose(w.outputs, channels, values + w.weight_offset + tap * channels,
                             w.inputs, transposed + tap * w.outputs, taps * w.outputs);
        }
        transform.run(transposed);
      });
  return transform.result();
}

Spectrum Plan::backward_filters(Program& program, const AffineWeights& weights) const {
  const FilterTransform transform(program, *this, outputs, inputs);
  program.on_new_weights(
      kPoints * inputs * outputs,
      [=, offset = weights.weight_offset](const float* values) { transform.run(values + offset); });
  return transform.result();
}

void Plan::to_outputs(std::size_t rows, Blocked from, Blocked filters, Blocked to) const {
  if (is_bfloat16()) kernels::pair_columns(rows, inputs, from);
  kernels::multiply_blocked({rows, outputs, inputs, from, filters, to, false, false, precision});
}

void Plan::to_inputs(std::size_t rows, Blocked dy, Blocked filters, Blocked dx) const {
  if (is_bfloat16()) kernels::pair_columns(rows, outputs, dy);
  kernels::multiply_blocked({rows, inputs, outputs, dy, filters, dx, false, false, precision});
}

void Plan::to_filters(std::size_t rows, Blocked from, Blocked dy, Blocked spare, Blocked sums,
                      bool accumulate) const {
  if (is_bfloat16()) {
    kernels::pair_rows(rows, outputs, dy, spare);
    kernels::pair_rows(rows, inputs, from, from);
  }
  kernels::multiply_blocked(
      {outputs, inputs, rows, is_bfloat16() ? spare : dy, from, sums, true, accumulate, precision});
}

}  // namespace schuss::net::winograd
