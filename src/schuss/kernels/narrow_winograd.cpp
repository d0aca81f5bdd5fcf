// A run of tiles is transformed along x as it is read. Then each of the eight columns of points
// goes through the transforms along y and the products while it is in the first-level cache.
#include "schuss/kernels/narrow_winograd.h"

#include <array>
#include <numeric>
#include <utility>

#include "schuss/base/buffer.h"
#include "schuss/kernels/instruction_set.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/narrow_winograd.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/shuffles-inl.h"
#include "schuss/kernels/tile-inl.h"
#include "schuss/kernels/winograd_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using Canvas = NarrowWinograd::Canvas;
using Plan = NarrowWinograd;
constexpr size_t kSide = Plan::kSide;

// Lines of vectors, each [vector of tiles][channel][lane].
struct Lines {
  float* data;
  size_t stride;

  float* operator[](size_t line) const { return data + line * stride; }
  Lines from(size_t line, size_t floats = 0) const { return {(*this)[line] + floats, stride}; }
  Lines every(size_t lines) const { return {data, stride * lines}; }
};

template <size_t kCount>
HWY_INLINE void load_lines(Lines from, size_t i, Vec (&values)[kCount]) {
  SCHUSS_UNROLL for (size_t line = 0; line < kCount; ++line) values[line] = load(from[line] + i);
}
template <size_t kCount>
HWY_INLINE void store_lines(const Vec (&values)[kCount], Lines to, size_t i) {
  SCHUSS_UNROLL for (size_t line = 0; line < kCount; ++line) store(values[line], to[line] + i);
}

// Transforms across the lines, for `floats` floats of each.
template <class Transform>
HWY_INLINE void transform(size_t floats, Lines from, Lines to) {
  for (size_t i = 0; i < floats; i += kLanes) {
    Vec in[Transform::kIn];
    Vec out[Transform::kOut];
    load_lines(from, i, in);
    Transform::apply(in, out);
    store_lines(out, to, i);
  }
}
template <class Transform>
HWY_NOINLINE void transform_all(size_t floats, Lines from, Lines to) {
  transform<Transform>(floats, from, to);
}

// Scratch memory for one side of the layer.
struct Side {
  Side(const Plan& plan, const Canvas& canvas, float*& scratch)
      : floats(canvas.channels * kLanes),
        half{scratch, plan.run_tiles * canvas.channels + kAlignedFloats},
        column(half.from(kSide * kSide)),
        pixels{column[kSide], floats},
        copy(column[2 * kSide]) {
    scratch = copy + round_up(canvas.is_copy() ? plan.images * canvas.floats : 0, kAlignedFloats);
  }
  Lines row(size_t y, size_t vector) const { return half.from(y, vector * floats).every(kSide); }
  Lines half_column(size_t x) const { return half.from(x * kSide); }

  size_t floats;  // For a vector of tiles.
  Lines half;     // Transformed along x alone, as [x][y].
  Lines column;   // At the points of one x.
  Lines pixels;   // One row of a vector of tiles.
  float* copy;
};

// Calls `visit(index in the images, index on the canvas, floats)` for each row of each image.
template <class Visit>
HWY_INLINE void for_each_row(const Canvas& c, size_t images, const Visit& visit) {
  const size_t line = c.width * c.channels;
  for (size_t image = 0; image < images; ++image) {
    for (size_t y = 0; y < c.height; ++y) {
      visit((image * c.height + y) * line,
            image * c.floats + (y + c.pad) * c.line + c.pad * c.channels, line);
    }
  }
}

const float* on_canvas(const Canvas& c, size_t count, const float* images, float* copy) {
  if (!c.is_copy()) return images;
  std::fill_n(copy, count * c.floats, 0.0F);
  for_each_row(c, count, [&](size_t from, size_t to, size_t floats) {
    std::copy_n(images + from, floats, copy + to);
  });
  return copy;
}

void crop(const Canvas& c, size_t count, const float* copy, float* images) {
  for_each_row(c, c.is_copy() ? count : 0, [&](size_t to, size_t from, size_t floats) {
    std::copy_n(copy + from, floats, images + to);
  });
}

// The tiles from `first` to `end` of a canvas. Lanes past the last repeat it.
struct Run {
  size_t first;
  size_t end;

  size_t vectors() const { return divide_up(end - first, kLanes); }
  size_t tile(size_t vector, size_t lane) const {
    return std::min(first + vector * kLanes + lane, end - 1);
  }
};

// Where each lane's tile starts.
template <class T>
struct Corners {
  HWY_INLINE Corners(const Canvas& canvas, T* images, Run run, size_t vector) {
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = images + canvas.corners[run.tile(vector, i)];
  }
  HWY_INLINE Corners(size_t stride, T* records, Run run, size_t vector) {
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = records + run.tile(vector, i) * stride;
  }
  HWY_INLINE auto plus(size_t offset) const {
    return [this, offset](size_t lane) SCHUSS_INLINE_LAMBDA { return lanes[lane] + offset; };
  }
  HWY_INLINE void read(size_t offset, size_t count, float* to) const {
    load_columns(count, plus(offset),
                 [=](size_t i, Vec v) SCHUSS_INLINE_LAMBDA { store(v, to + i * kLanes); });
  }

  T* lanes[kLanes];
};

HWY_NOINLINE void read_inputs(const Canvas& canvas, const float* x, Run run, const Side in) {
  const size_t line = canvas.line;
  for (size_t v = 0; v < run.vectors(); ++v) {
    const Corners corners(canvas, x, run, v);
    for (size_t y = 0; y < kSide; ++y) {
      corners.read(y * line, kSide * in.floats / kLanes, in.pixels.data);
      transform<InterpolateAdjoint<kSide>>(in.floats, in.pixels, in.row(y, v));
    }
  }
}

HWY_NOINLINE void add_to_inputs(const Canvas& canvas, float* dx, Run run, const Side in) {
  const size_t line = canvas.line;
  for (size_t v = 0; v < run.vectors(); ++v) {
    const Corners corners(canvas, dx, run, v);
    for (size_t y = 0; y < kSide; ++y) {
      transform<Interpolate<kSide>>(in.floats, in.row(y, v), in.pixels);
      store_columns<true>(kSide * in.floats / kLanes, in.pixels.data, corners.plus(y * line));
    }
  }
}

// A window's winner is three bits: whether the right value won in the upper row and in the lower
// row, and whether the lower row won. The first wins among equals. A tile's windows fit one word.
HWY_INLINE IntVec winner_bit(size_t window, size_t which) {
  return hn::Set(kInts, 1 << (3 * window + which));
}

HWY_INLINE Vec larger(Vec first, Vec second, IntVec bit, IntVec& winners) {
  const auto won = hn::RebindMask(kInts, hn::Gt(second, first));
  winners = hn::Or(winners, hn::IfThenElseZero(won, bit));
  return hn::Max(first, second);
}

HWY_INLINE void share_out(Vec gradient, IntVec bit, IntVec winners, Vec& first, Vec& second) {
  const auto won = hn::RebindMask(kFloats, hn::TestBit(winners, bit));
  first = hn::IfThenZeroElse(won, gradient);
  second = hn::IfThenElseZero(won, gradient);
}

template <size_t kStep, bool kPools>
HWY_NOINLINE void write_outputs(const Canvas& canvas, Run run, const Side out, const float* bias,
                                float* y, float* winners) {
  constexpr size_t kRows = kPools ? 2 : 1;  // In a pooling window.
  constexpr size_t kPixels = kStep / kRows;
  const size_t channels = canvas.channels;
  float* const bits = out.column.data;
  for (size_t v = 0; v < run.vectors(); ++v) {
    const Corners corners(canvas, y, run, v);
    for (size_t row = 0; row < kPixels; ++row) {
      for (size_t c = 0, i = 0; c < channels; ++c, i += kLanes) {
        Vec values[kRows][kStep];
        SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
          Vec points[kSide];
          load_lines(out.row(row * kRows + r, v), i, points);
          EvaluateAdjoint<kSide, kStep>::apply(points, values[r]);
        }
        if constexpr (kPools) {
          // Earlier rows move up, to make room for this one's.
          IntVec won = hn::ShiftLeft<3 * kPixels>(hn::BitCast(kInts, load(bits + i)));
          SCHUSS_UNROLL for (size_t x = 0; x < kPixels; ++x) {
            const Vec upper = larger(values[0][2 * x], values[0][2 * x + 1], winner_bit(x, 0), won);
            const Vec lower = larger(values[1][2 * x], values[1][2 * x + 1], winner_bit(x, 1), won);
            values[0][x] = larger(upper, lower, winner_bit(x, 2), won);
          }
          store(hn::BitCast(kFloats, won), bits + i);
        }
        const Vec shift = splat(bias[c]);
        SCHUSS_UNROLL for (size_t x = 0; x < kPixels; ++x) {
          store(hn::Add(values[0][x], shift), out.pixels[x] + i);
        }
      }
      store_columns(kPixels * channels, out.pixels.data, corners.plus(row * canvas.line));
    }
    if (kPools && winners != nullptr) {
      store_columns(channels, bits, Corners(channels, winners, run, v).plus(0));
    }
  }
}

template <size_t kStep, bool kPools>
HWY_NOINLINE void read_gradients(const Canvas& canvas, Run run, const Side out, const float* dy,
                                 const float* winners) {
  constexpr size_t kRows = kPools ? 2 : 1;
  constexpr size_t kPixels = kStep / kRows;
  const size_t channels = canvas.channels;
  float* const bits = out.column.data;
  for (size_t v = 0; v < run.vectors(); ++v) {
    const Corners corners(canvas, dy, run, v);
    const size_t tiles = run.end - run.first - v * kLanes;
    if (kPools) Corners(channels, winners, run, v).read(0, channels, bits);
    for (size_t row = kPixels; row-- > 0;) {
      corners.read(row * canvas.line, kPixels * channels, out.pixels.data);
      for (size_t i = 0; tiles < kLanes && i < kPixels * out.floats; i += kLanes) {
        store(Part(tiles).load(out.pixels.data + i), out.pixels.data + i);  // Repeats count once.
      }
      for (size_t i = 0; i < out.floats; i += kLanes) {
        Vec values[kRows][kStep];
        if constexpr (kPools) {
          const IntVec won = hn::BitCast(kInts, load(bits + i));
          store(hn::BitCast(kFloats, hn::ShiftRight<3 * kPixels>(won)), bits + i);
          SCHUSS_UNROLL for (size_t x = 0; x < kPixels; ++x) {
            Vec rows[2];
            share_out(load(out.pixels[x] + i), winner_bit(x, 2), won, rows[0], rows[1]);
            SCHUSS_UNROLL for (size_t r = 0; r < 2; ++r) {
              share_out(rows[r], winner_bit(x, r), won, values[r][2 * x], values[r][2 * x + 1]);
            }
          }
        } else {
          load_lines(out.pixels, i, values[0]);
        }
        SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
          Vec points[kSide];
          Evaluate<kSide, kStep>::apply(values[r], points);
          store_lines(points, out.row(row * kRows + r, v), i);
        }
      }
    }
  }
}

// At each point of a column, channel j of `to` sums filter (j, l) times channel l of `from`.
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

using std::size_t;

bool NarrowWinograd::applies(const Window& window, size_t outputs) {
  return window.stride == 1 && (window.size == 3 || window.size == 5) && outputs >= 4;
}

NarrowWinograd::NarrowWinograd(const Window& window, size_t outputs, bool with_pooling)
    : size(window.size),
      pools(with_pooling),
      x{window.channels, window.height, window.width, window.pad},
      y{outputs, window.out_height() / (pools ? 2 : 1), window.out_width() / (pools ? 2 : 1), 0} {
  constexpr size_t kCanvasFloats = 64 << 10;
  const size_t step = kSide + 1 - size;
  const size_t y_step = pools ? step / 2 : step;
  const size_t down = divide_up(y.height, y_step);
  const size_t across = divide_up(y.width, y_step);
  tiles = down * across;
  run_tiles = 32;
  images = std::clamp<size_t>(kCanvasFloats / (tiles * step * step * (x.channels + outputs)),
                              divide_up(run_tiles, tiles), 4 * run_tiles);
  images = std::min(images, run_tiles / std::gcd(run_tiles, tiles));

  const auto lay_out = [&](Canvas& c, size_t pitch, size_t overlap) {
    c.line = std::max(across * pitch + overlap, c.width + c.pad) * c.channels;
    c.floats = std::max(down * pitch + overlap, c.height + c.pad) * c.line;
    for (size_t i = 0; i < images * tiles; ++i) {
      c.corners.push_back(i / tiles * c.floats +
                          pitch * (i % tiles / across * c.line + i % across * c.channels));
    }
  };
  lay_out(x, step, size - 1);
  lay_out(y, y_step, 0);

  const auto padded = [&](size_t inputs) {
    return round_up(outputs, lanes() / inputs) * round_up(x.channels, inputs);
  };
  tile_inputs = 1;
  for (size_t inputs = 2; inputs <= std::min<size_t>(4, lanes()); inputs *= 2) {
    if (padded(inputs) <= padded(tile_inputs)) tile_inputs = inputs;
  }
  point_floats = round_up(padded(tile_inputs), kAlignedFloats) + kAlignedFloats;
}

size_t NarrowWinograd::scratch_floats() const {
  const auto side = [&](const Canvas& c) {
    return (kPoints + 2 * kSide) * (run_tiles * c.channels + kAlignedFloats) +
           round_up(c.is_copy() ? images * c.floats : 0, kAlignedFloats);
  };
  return side(x) + side(y) + filter_floats() + images * x.floats;
}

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
