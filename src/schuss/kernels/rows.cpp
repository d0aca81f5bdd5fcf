#include "schuss/kernels/rows.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

// Rows are independent, so the processor overlaps the chains of one row's sums with the next's.
HWY_INLINE float dot_row(const float* x, const float* y, size_t count) {
  Vec sum = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    sum = hn::MulAdd(memory.load(x + i), memory.load(y + i), sum);
  });
  return sum_lanes(sum);
}

void dot_rows(Extent extent, const float* x, const float* weights, float bias, float* out) {
  for (size_t row = 0; row < extent.rows; ++row, x += extent.columns) {
    out[row] = dot_row(x, weights, extent.columns) + bias;
  }
}

void subtract_from_rows(Extent extent, const float* x, const float* origin, float* out) {
  for (size_t row = 0; row < extent.rows; ++row, x += extent.columns, out += extent.columns) {
    for_each_vector(extent.columns, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
      memory.store(hn::Sub(memory.load(x + i), memory.load(origin + i)), out + i);
    });
  }
}

void add_squared_norms(Extent extent, const float* x, size_t width, float* y) {
  // A load that overlaps a recent masked store waits for it, so neighbours go in different passes.
  for (const size_t first : {0, 1}) {
    for (size_t row = first; row < extent.rows; row += 2) {
      const float* own = x + row * extent.columns;
      const Vec norm = splat(dot_row(own, own, extent.columns));
      for_each_vector(width, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
        float* at = y + row * width + i;
        memory.store(hn::Max(zero(), hn::Add(memory.load(at), norm)), at);
      });
    }
  }
}

// The first argmax of sign * x.
HWY_INLINE std::int32_t arg_extreme(const float* x, size_t count, float sign) {
  if (count < kLanes) {
    std::int32_t best = 0;
    float most = sign * x[0];
    for (size_t i = 1; i < count; ++i) {
      best += static_cast<std::int32_t>(sign * x[i] > most) * (static_cast<std::int32_t>(i) - best);
      most = std::max(most, sign * x[i]);
    }
    return best;
  }
  // Each lane keeps its greatest value, and where that was. The last vector overlaps the others.
  Vec most = hn::Mul(splat(sign), load(x));
  IntVec where = hn::Iota(kInts, 0);
  for (size_t i = kLanes; i < count; i += kLanes) {
    const size_t at = std::min(i, count - kLanes);
    const Vec values = hn::Mul(splat(sign), load(x + at));
    const IntVec places =
        hn::Add(hn::Iota(kInts, 0), hn::Set(kInts, static_cast<std::int32_t>(at)));
    where = hn::IfThenElse(hn::RebindMask(kInts, hn::Gt(values, most)), places, where);
    most = hn::Max(values, most);
  }
  const auto beaten = hn::RebindMask(kInts, hn::Lt(most, hn::MaxOfLanes(kFloats, most)));
  const IntVec last = hn::Set(kInts, static_cast<std::int32_t>(count - 1));
  return hn::GetLane(hn::MinOfLanes(kInts, hn::IfThenElse(beaten, last, where)));
}

void least_of_rows(Extent extent, const float* x, Least* out) {
  for (size_t row = 0; row < extent.rows; ++row, x += extent.columns) {
    const auto place = static_cast<std::uint32_t>(arg_extreme(x, extent.columns, -1));
    out[row] = {place, x[place]};
  }
}

void greatest_in_rows(Extent extent, const float* x, std::int32_t* out) {
  for (size_t row = 0; row < extent.rows; ++row, x += extent.columns) {
    out[row] = arg_extreme(x, extent.columns, 1);
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, dot_rows,
                (Extent extent, const float* x, const float* weights, float bias, float* out),
                (extent, x, weights, bias, out))
SCHUSS_DISPATCH(void, subtract_from_rows,
                (Extent extent, const float* x, const float* origin, float* out),
                (extent, x, origin, out))
SCHUSS_DISPATCH(void, add_squared_norms,
                (Extent extent, const float* x, std::size_t width, float* y), (extent, x, width, y))
SCHUSS_DISPATCH(void, least_of_rows, (Extent extent, const float* x, Least* out), (extent, x, out))
SCHUSS_DISPATCH(void, greatest_in_rows, (Extent extent, const float* x, std::int32_t* out),
                (extent, x, out))

}  // namespace schuss::kernels
#endif
