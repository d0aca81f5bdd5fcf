// A run of tiles is transformed along x as it is read. Then each of the eight columns of points
// goes through the transforms along y and the products while it is in the first-level cache.
#include "schuss/kernels/narrow_winograd.h"

#include <array>
#include <utility>

#include "schuss/base/buffer.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/narrow_winograd.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/narrow_tiles-inl.h"
#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

// A matrix product at each point of a column: to[j] = sum over channels l of filter(j, l) *
// from[l].
struct Mixing {
  Lines from;
  Lines to;
  size_t from_channels;
  size_t to_channels;
  const float* filters;
  size_t point_floats;
  size_t j_stride;
  size_t l_stride;
};

constexpr size_t kMostRows = kRegisters == 32 ? 10 : 6;

template <size_t kRows, size_t kVectors>
HWY_NOINLINE void mix_tiles(const Mixing& mixing, size_t vector, size_t first, size_t end) {
  const Mixing m = mixing;
  const size_t from_floats = m.from_channels * kLanes;
  const size_t to_floats = m.to_channels * kLanes;
  for (size_t point = 0; point < kSide; ++point) {
    for (size_t j = first; j < end; j += kRows) {
      Vec sums[kRows][kVectors];
      SCHUSS_UNROLL for (auto& row : sums) SCHUSS_UNROLL for (Vec& sum : row) sum = zero();
      const float* filter = m.filters + point * m.point_floats + j * m.j_stride;
      const float* from = m.from[point] + vector * from_floats;
      const float* const from_end = from + from_floats;
      do {
        add_outer_product(
            sums, from,
            [&](size_t r) SCHUSS_INLINE_LAMBDA { return splat(filter[r * m.j_stride]); },
            from_floats);
        filter += m.l_stride;
      } while ((from += kLanes) != from_end);
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        float* to = m.to[point] + (vector + v) * to_floats + j * kLanes;
        SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) store(sums[r][v], to + r * kLanes);
      }
    }
  }
}

template <size_t... kIndex>
constexpr auto mix_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{mix_tiles<kIndex / 2 + 1, kIndex % 2 + 1>...};
}

void mix_channels(const Mixing& mixing, size_t vectors) {
  static constexpr auto kTiles = mix_table(std::make_index_sequence<2 * kMostRows>());
  for_each_tile_height(mixing.to_channels, kMostRows, [&](size_t rows, size_t first, size_t end) {
    for (size_t v = 0; v < vectors; v += 2) {
      kTiles[2 * (rows - 1) + (v + 1 < vectors ? 1 : 0)](mixing, v, first, end);
    }
  });
}

// At each point of a column, adds the filters' gradients to `sums`. Those of kInputs inputs and of
// as many outputs as then fit share a vector. Past the last channel they are arbitrary.
template <size_t kInputs>
HWY_NOINLINE void add_filter_gradients(const Side in, const Side out, size_t vectors, Lines sums) {
  constexpr size_t kOutputs = kLanes / kInputs;
  for (size_t point = 0; point < kSide; ++point) {
    float* to = sums[point];
    for (size_t o = 0; o < out.floats; o += kOutputs * kLanes) {
      for (size_t i = 0; i < in.floats; i += kInputs * kLanes, to += kLanes) {
        Vec products[kLanes];
        SCHUSS_UNROLL for (Vec& product : products) product = zero();
        const float* x = in.column[point] + i;
        const float* dy = out.column[point] + o;
        size_t left = vectors;
        do {
          add_outer_product(
              reinterpret_cast<Vec(&)[kOutputs][kInputs]>(products), x,
              [&](size_t r) SCHUSS_INLINE_LAMBDA { return in_register(load(dy + r * kLanes)); });
          x += in.floats;
          dy += out.floats;
        } while (--left > 0);
        store(hn::Add(load(to), sum_each(products)), to);
      }
    }
  }
}

template <class Visit>
HWY_INLINE void for_each_run(const Plan& plan, size_t images, const Visit& visit) {
  for (size_t first = 0, end = images * plan.tiles; first < end; first += plan.run_tiles) {
    visit(Run{first, std::min(end, first + plan.run_tiles)});
  }
}

template <size_t kSize>
struct Kernels {
  static constexpr size_t kStep = kSide + 1 - kSize;

  static void transform_filters(const Plan& plan, const float* weights, float* filters) {
    const size_t inputs = plan.x.channels;
    const Lines points = {filters, plan.point_floats};
    for (size_t o = 0; o < plan.y.channels; ++o) {
      for (size_t tap = 0; tap < kSize * kSize; ++tap, weights += inputs) {
        float* to = points[tap % kSize * kSide + tap / kSize] + o * inputs;
        for_each_vector(inputs, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
          store(memory.load(weights + i), to + i);
        });
      }
    }
    const size_t floats = plan.y.channels * inputs;
    for (size_t y = 0; y < kSize; ++y) {
      const Lines row = points.from(y).every(kSide);
      transform_all<Evaluate<kSide, kSize>>(floats, row, row);
    }
    for (size_t x = 0; x < kSide; ++x) {
      transform_all<Evaluate<kSide, kSize>>(floats, points.from(x * kSide), points.from(x * kSide));
    }
  }

  static void convolve(const Plan& plan, NarrowOperands with, const float* bias, float* y) {
    const Side in(plan, plan.x, with.scratch);
    const Side out(plan, plan.y, with.scratch);
    const auto write = plan.pools ? write_outputs<kStep, true> : write_outputs<kStep, false>;
    const size_t inputs = plan.x.channels;
    for (size_t image = 0; image < with.images; image += plan.images) {
      const size_t count = std::min(plan.images, with.images - image);
      const float* x = on_canvas(plan.x, count, with.x + image * plan.x.image_floats(), in.copy);
      float* const outputs = y + image * plan.y.image_floats();
      for_each_run(plan, count, [&](Run run) {
        const size_t vectors = run.vectors();
        read_inputs(plan.x, x, run, in);
        for (size_t column = 0; column < kSide; ++column) {
          transform_all<InterpolateAdjoint<kSide>>(vectors * in.floats, in.half_column(column),
                                                   in.column);
          mix_channels(
              {in.column, out.column, inputs, plan.y.channels,
               with.filters + column * kSide * plan.point_floats, plan.point_floats, inputs, 1},
              vectors);
          transform_all<EvaluateAdjoint<kSide, kStep>>(vectors * out.floats, out.column,
                                                       out.half_column(column));
        }
        write(plan.y, run, out, bias, plan.y.is_copy() ? out.copy : outputs,
              with.winners != nullptr ? with.winners + image * plan.winner_floats() : nullptr);
      });
      crop(plan.y, count, out.copy, outputs);
    }
  }

  static void backward(const Plan& plan, NarrowOperands with, const float* dy, float* dx,
                       float* gradient) {
    const Side in(plan, plan.x, with.scratch);
    const Side out(plan, plan.y, with.scratch);
    const Lines sums = {with.scratch, plan.point_floats};
    float* const dx_copy = std::fill_n(sums.data, plan.filter_floats(), 0.0F);
    const auto read = plan.pools ? read_gradients<kStep, true> : read_gradients<kStep, false>;
    const auto add = plan.tile_inputs == 1   ? add_filter_gradients<1>
                     : plan.tile_inputs == 2 ? add_filter_gradients<std::min<size_t>(2, kLanes)>
                                             : add_filter_gradients<kBlockLanes>;
    const size_t inputs = plan.x.channels;
    for (size_t image = 0; image < with.images; image += plan.images) {
      const size_t count = std::min(plan.images, with.images - image);
      const size_t first = image * plan.x.image_floats();
      const float* x = on_canvas(plan.x, count, with.x + first, in.copy);
      const float* slopes = on_canvas(plan.y, count, dy + image * plan.y.image_floats(), out.copy);
      float* const to = dx == nullptr || plan.x.is_copy() ? dx_copy : dx + first;
      if (dx != nullptr) std::fill_n(to, count * plan.x.floats, 0.0F);
      for_each_run(plan, count, [&](Run run) {
        const size_t vectors = run.vectors();
        read_inputs(plan.x, x, run, in);
        read(plan.y, run, out, slopes,
             plan.pools ? with.winners + image * plan.winner_floats() : nullptr);
        for (size_t column = 0; column < kSide; ++column) {
          const Lines half = in.half_column(column);
          transform_all<InterpolateAdjoint<kSide>>(vectors * in.floats, half, in.column);
          transform_all<Evaluate<kSide, kStep>>(vectors * out.floats, out.half_column(column),
                                                out.column);
          add(in, out, vectors, sums.from(column * kSide));
          if (dx == nullptr) continue;
          mix_channels(
              {out.column, in.column, plan.y.channels, inputs,
               with.filters + column * kSide * plan.point_floats, plan.point_floats, 1, inputs},
              vectors);
          transform_all<Interpolate<kSide>>(vectors * in.floats, in.column, half);
        }
        if (dx != nullptr) add_to_inputs(plan.x, to, run, in);
      });
      if (dx != nullptr) crop(plan.x, count, to, dx + first);
    }
    add_to_weights(plan, sums, gradient);
  }

  static void add_to_weights(const Plan& plan, Lines sums, float* gradient) {
    const size_t floats = plan.point_floats - kAlignedFloats;
    for (size_t x = 0; x < kSide; ++x) {
      transform_all<EvaluateAdjoint<kSide, kSize>>(floats, sums.from(x * kSide),
                                                   sums.from(x * kSide));
    }
    for (size_t y = 0; y < kSize; ++y) {
      const Lines row = sums.from(y).every(kSide);
      transform_all<EvaluateAdjoint<kSide, kSize>>(floats, row, row);
    }
    const size_t inputs = plan.x.channels;
    const size_t across = plan.tile_inputs;
    const size_t down = kLanes / across;
    for (size_t o = 0; o < plan.y.channels; ++o, gradient += kSize * kSize * inputs) {
      const Lines own =
          sums.from(0, o / down * divide_up(inputs, across) * kLanes + o % down * across);
      for (size_t i = 0; i < inputs; ++i) {
        const Lines filter = own.from(0, i / across * kLanes + i % across);
        SCHUSS_UNROLL for (size_t tap = 0; tap < kSize * kSize; ++tap) {
          gradient[tap * inputs + i] += *filter[tap % kSize * kSide + tap / kSize];
        }
      }
    }
  }
};

}  // namespace

void transform_filters(const Plan& plan, const float* weights, float* filters) {
  (plan.size == 3 ? Kernels<3>::transform_filters : Kernels<5>::transform_filters)(plan, weights,
                                                                                   filters);
}

void convolve(const Plan& plan, const NarrowOperands& operands, const float* bias, float* y) {
  (plan.size == 3 ? Kernels<3>::convolve : Kernels<5>::convolve)(plan, operands, bias, y);
}

void convolve_backward(const Plan& plan, const NarrowOperands& operands, const float* dy, float* dx,
                       float* gradient) {
  (plan.size == 3 ? Kernels<3>::backward : Kernels<5>::backward)(plan, operands, dy, dx, gradient);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, transform_filters,
                (const NarrowWinograd& plan, const float* weights, float* filters),
                (plan, weights, filters))
SCHUSS_DISPATCH(void, convolve,
                (const NarrowWinograd& plan, const NarrowOperands& operands, const float* bias,
                 float* y),
                (plan, operands, bias, y))
SCHUSS_DISPATCH(void, convolve_backward,
                (const NarrowWinograd& plan, const NarrowOperands& operands, const float* dy,
                 float* dx, float* gradient),
                (plan, operands, dy, dx, gradient))

}  // namespace schuss::kernels
#endif
