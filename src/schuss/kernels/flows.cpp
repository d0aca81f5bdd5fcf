#include "schuss/kernels/flows.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/flows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

void log_scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                       float limit, float* out) {
  for_each_vector(extent.columns, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec middle = memory.load(centre + c);
    const Vec factor = memory.load(scale + c);
    for (size_t i = c; i < extent.rows * extent.columns; i += extent.columns) {
      const Vec value = memory.load(x + i);
      const Vec damped = hn::CopySign(hn::Log1p(kFloats, hn::Abs(value)), value);
      const Vec scaled = hn::Mul(hn::Sub(damped, middle), factor);
      memory.store(hn::Min(hn::Max(scaled, splat(-limit)), splat(limit)), out + i);
    }
  });
}

void sum_picked_rows(Extent extent, const float* bias, const float* table,
                     const std::uint32_t* picks, size_t count, float* out) {
  const size_t width = extent.columns;
  for (size_t r = 0; r < extent.rows; ++r, picks += count, out += width) {
    for_each_vector(width, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      Vec sum = memory.load(bias + c);
      for (size_t i = 0; i < count; ++i)
        sum = hn::Add(sum, memory.load(table + picks[i] * width + c));
      memory.store(sum, out + c);
    });
  }
}

void log_sum_exp_columns(Extent extent, const float* x, float* log_sums, float* best_rows) {
  for_each_vector(extent.columns, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec largest = memory.load(x + c);
    Vec best = zero();
    for (size_t r = 1; r < extent.rows; ++r) {
      const Vec value = memory.load(x + r * extent.columns + c);
      best = hn::IfThenElse(hn::Gt(value, largest), splat(static_cast<float>(r)), best);
      largest = hn::Max(largest, value);
    }
    Vec sum = zero();
    for (size_t r = 0; r < extent.rows; ++r) {
      const Vec below = hn::Sub(memory.load(x + r * extent.columns + c), largest);
      sum = hn::Add(sum, hn::Exp(kFloats, below));
    }
    memory.store(hn::Add(largest, hn::Log(kFloats, sum)), log_sums + c);
    memory.store(best, best_rows + c);
  });
}

size_t place_of_least(const float* x, size_t count) {
  if (count < kLanes) return std::min_element(x, x + count) - x;
  // The last vector may overlap the one before it.
  const size_t last = count - kLanes;
  Vec least = load(x + last);
  for (size_t i = 0; i < last; i += kLanes) least = hn::Min(least, load(x + i));
  least = hn::MinOfLanes(kFloats, least);
  for (size_t i = 0; i < count; i += kLanes) {
    const size_t first = std::min(i, last);
    const auto lane = hn::FindFirstTrue(kFloats, hn::Eq(load(x + first), least));
    if (lane >= 0) return first + lane;
  }
  return 0;
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, log_scale_columns,
                (Extent extent, const float* x, const float* centre, const float* scale,
                 float limit, float* out),
                (extent, x, centre, scale, limit, out))
SCHUSS_DISPATCH(void, sum_picked_rows,
                (Extent extent, const float* bias, const float* table, const std::uint32_t* picks,
                 size_t count, float* out),
                (extent, bias, table, picks, count, out))
SCHUSS_DISPATCH(void, log_sum_exp_columns,
                (Extent extent, const float* x, float* log_sums, float* best_rows),
                (extent, x, log_sums, best_rows))
SCHUSS_DISPATCH(size_t, place_of_least, (const float* x, size_t count), (x, count))

}  // namespace schuss::kernels
#endif
