// For narrow_winograd.cpp: moves tiles between images and vector lanes, and on the way transforms
// them along x, and does any max-pooling.
#if defined(SCHUSS_KERNELS_NARROW_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_NARROW_TILES_INL_H
#undef SCHUSS_KERNELS_NARROW_TILES_INL_H
#else
#define SCHUSS_KERNELS_NARROW_TILES_INL_H
#endif

#include "schuss/base/buffer.h"
#include "schuss/kernels/narrow_winograd.h"
#include "schuss/kernels/shuffles-inl.h"
#include "schuss/kernels/winograd_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using Canvas = NarrowWinograd::Canvas;
using Plan = NarrowWinograd;
constexpr size_t kSide = Plan::kSide;

// Evenly spaced arrays, one for each point or pixel. Each is [vector of tiles][channel][lane].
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

// Scratch memory for the layer's input, or for its output.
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
  float* copy;    // The padded images, if the canvas is a copy.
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

// A pooling window's argmax, or winner, is three bits: whether the right value won in the upper row
// and in the lower row, and whether the lower row won. The first wins among equals. A tile's
// windows fit one word.
HWY_INLINE IntVec winner_bit(size_t window, size_t which) {
  return hn::Set(kInts, 1 << (3 * window + which));
}

HWY_INLINE Vec larger(Vec first, Vec second, IntVec bit, IntVec& winners) {
  const auto won = hn::RebindMask(kInts, hn::Gt(second, first));
  winners = hn::Or(winners, hn::IfThenElseZero(won, bit));
  return hn::Max(first, second);
}

// The gradient of `larger`.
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
          // The bits of earlier rows shift up, to make room for this one's.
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
        store(Part(tiles).load(out.pixels.data + i),
              out.pixels.data + i);  // Zeroes repeated tiles.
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

}  // namespace
}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
