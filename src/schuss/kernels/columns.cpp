#include "schuss/kernels/columns.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/columns.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

// Calls `body(first row, end row, c, memory)` for each vector of columns, so that the body can keep
// its coefficients in registers. The rows come in bands that stay in the first-level cache.
template <class Body>
HWY_INLINE void for_each_band(Extent extent, const Body body) {
  const size_t band = std::max<size_t>(8, 2048 / extent.columns);
  for (size_t first = 0; first < extent.rows; first += band) {
    const size_t end = std::min(first + band, extent.rows);
    for_each_vector(extent.columns, [&](size_t c, auto memory)
                                        SCHUSS_INLINE_LAMBDA { body(first, end, c, memory); });
  }
}

}  // namespace

void add_column_sums(Extent extent, const float* x, size_t stride, float* sums) {
  for_each_band(extent, [=](size_t r, size_t end, size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec chains[4] = {zero(), zero(), zero(), zero()};
    while (r + 4 <= end) {
      SCHUSS_UNROLL for (Vec& chain : chains) chain =
          hn::Add(chain, memory.load(x + r++ * stride + c));
    }
    Vec sum = hn::Add(hn::Add(chains[0], chains[1]), hn::Add(chains[2], chains[3]));
    for (; r < end; ++r) sum = hn::Add(sum, memory.load(x + r * stride + c));
    memory.store(hn::Add(memory.load(sums + c), sum), sums + c);
  });
}

void column_moments(Extent extent, const float* x, const float* x_centre, const float* y,
                    const float* y_centre, float* sums, float* products) {
  std::fill_n(sums, extent.columns, 0.0F);
  std::fill_n(products, extent.columns, 0.0F);
  for_each_band(extent, [=](size_t first, size_t end, size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec x_middle = memory.load(x_centre + c);
    const Vec y_middle = memory.load(y_centre + c);
    Vec sum = zero();
    Vec product = zero();
    for (size_t i = first * extent.columns + c; i < end * extent.columns; i += extent.columns) {
      const Vec u = hn::Sub(memory.load(x + i), x_middle);
      sum = hn::Add(sum, u);
      product = hn::MulAdd(u, hn::Sub(memory.load(y + i), y_middle), product);
    }
    memory.store(hn::Add(memory.load(sums + c), sum), sums + c);
    memory.store(hn::Add(memory.load(products + c), product), products + c);
  });
}

void scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                   const float* shift, float* out) {
  for_each_band(extent, [=](size_t first, size_t end, size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec middle = centre != nullptr ? memory.load(centre + c) : zero();
    const Vec factor = memory.load(scale + c);
    const Vec term = shift != nullptr ? memory.load(shift + c) : zero();
    for (size_t i = first * extent.columns + c; i < end * extent.columns; i += extent.columns) {
      memory.store(hn::MulAdd(hn::Sub(memory.load(x + i), middle), factor, term), out + i);
    }
  });
}

void mix_columns(Extent extent, const float* x, const float* centre, const float* scale,
                 const float* shift, const float* y, const float* y_scale, float* out) {
  for_each_band(extent, [=](size_t first, size_t end, size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec middle = memory.load(centre + c);
    const Vec factor = memory.load(scale + c);
    const Vec term = memory.load(shift + c);
    const Vec y_factor = memory.load(y_scale + c);
    for (size_t i = first * extent.columns + c; i < end * extent.columns; i += extent.columns) {
      const Vec rest = hn::MulAdd(memory.load(y + i), y_factor, term);
      memory.store(hn::MulAdd(hn::Sub(memory.load(x + i), middle), factor, rest), out + i);
    }
  });
}

void scale_values(const float* x, size_t count, float centre, float scale, float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::Mul(hn::Sub(memory.load(x + i), splat(centre)), splat(scale)), out + i);
  });
}

void scale_bytes(const std::uint8_t* x, size_t count, float centre, float scale, float* out) {
  constexpr hn::Rebind<std::uint8_t, Floats> kBytes;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec value = hn::ConvertTo(kFloats, hn::PromoteTo(kInts, hn::LoadU(kBytes, x + i)));
    store(hn::Mul(hn::Sub(value, splat(centre)), splat(scale)), out + i);
  }
  for (; i < count; ++i) out[i] = (static_cast<float>(x[i]) - centre) * scale;
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, add_column_sums, (Extent extent, const float* x, size_t stride, float* sums),
                (extent, x, stride, sums))
SCHUSS_DISPATCH(void, column_moments,
                (Extent extent, const float* x, const float* x_centre, const float* y,
                 const float* y_centre, float* sums, float* products),
                (extent, x, x_centre, y, y_centre, sums, products))
SCHUSS_DISPATCH(void, scale_columns,
                (Extent extent, const float* x, const float* centre, const float* scale,
                 const float* shift, float* out),
                (extent, x, centre, scale, shift, out))
SCHUSS_DISPATCH(void, mix_columns,
                (Extent extent, const float* x, const float* centre, const float* scale,
                 const float* shift, const float* y, const float* y_scale, float* out),
                (extent, x, centre, scale, shift, y, y_scale, out))
SCHUSS_DISPATCH(void, scale_values,
                (const float* x, size_t count, float centre, float scale, float* out),
                (x, count, centre, scale, out))
SCHUSS_DISPATCH(void, scale_bytes,
                (const std::uint8_t* x, size_t count, float centre, float scale, float* out),
                (x, count, centre, scale, out))

}  // namespace schuss::kernels
#endif
