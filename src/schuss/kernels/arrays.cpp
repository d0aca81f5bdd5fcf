#include "schuss/kernels/arrays.h"

#include <cmath>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/arrays.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

void add_scaled(float a, const float* x, float* y, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::MulAdd(splat(a), memory.load(x + i), memory.load(y + i)), y + i);
  });
}

void drain(float a, float* x, float* y, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::MulAdd(splat(a), memory.load(x + i), memory.load(y + i)), y + i);
    memory.store(zero(), x + i);
  });
}

void blend(float a, const float* x, float b, float* y, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    // Even times 0, what y held would decide the sign of a zero.
    const Vec kept = b == 0 ? splat(0) : hn::Mul(splat(b), memory.load(y + i));
    memory.store(hn::MulAdd(splat(a), memory.load(x + i), kept), y + i);
  });
}

void add(const float* x, const float* y, float* z, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::Add(memory.load(x + i), memory.load(y + i)), z + i);
  });
}

void multiply_each(const float* x, const float* y, float* z, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::Mul(memory.load(x + i), memory.load(y + i)), z + i);
  });
}

float dot(const float* x, const float* y, size_t count) {
  constexpr size_t kChains = 4;  // Independent sums hide the latency of the multiply-add.
  Vec sums[kChains] = {zero(), zero(), zero(), zero()};
  for (; count >= kChains * kLanes; count -= kChains * kLanes) {
    SCHUSS_UNROLL for (Vec& sum : sums) {
      sum = hn::MulAdd(load(x), load(y), sum);
      x += kLanes;
      y += kLanes;
    }
  }
  Vec total = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    total = hn::MulAdd(memory.load(x + i), memory.load(y + i), total);
  });
  return sum_lanes(total);
}

size_t count_non_zero(const float* x, size_t count) {
  size_t found = 0;
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    found += hn::CountTrue(kFloats, hn::Not(hn::Eq(memory.load(x + i), zero())));
  });
  return found;
}

float softmax(float* scores, size_t count) {
  const size_t whole = count / kLanes * kLanes;
  Vec tops = splat(*std::max_element(scores + std::min(whole, count - 1), scores + count));
  for (size_t i = 0; i < whole; i += kLanes) tops = hn::Max(tops, load(scores + i));
  const float largest = hn::GetLane(hn::MaxOfLanes(kFloats, tops));
  Vec sums = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec shifted = hn::Sub(memory.load(scores + i), splat(largest));
    const Vec power = hn::IfThenElseZero(hn::FirstN(kFloats, std::min(count - i, kLanes)),
                                         hn::Exp(kFloats, shifted));
    memory.store(power, scores + i);
    sums = hn::Add(sums, power);
  });
  const float sum = sum_lanes(sums);
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    memory.store(hn::Mul(memory.load(scores + i), splat(1 / sum)), scores + i);
  });
  return largest + std::log(sum);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, add_scaled, (float a, const float* x, float* y, size_t count),
                (a, x, y, count))
SCHUSS_DISPATCH(void, drain, (float a, float* x, float* y, size_t count), (a, x, y, count))
SCHUSS_DISPATCH(void, blend, (float a, const float* x, float b, float* y, size_t count),
                (a, x, b, y, count))
SCHUSS_DISPATCH(void, add, (const float* x, const float* y, float* z, size_t count),
                (x, y, z, count))
SCHUSS_DISPATCH(void, multiply_each, (const float* x, const float* y, float* z, size_t count),
                (x, y, z, count))
SCHUSS_DISPATCH(float, dot, (const float* x, const float* y, size_t count), (x, y, count))
SCHUSS_DISPATCH(size_t, count_non_zero, (const float* x, size_t count), (x, count))
SCHUSS_DISPATCH(float, softmax, (float* scores, size_t count), (scores, count))

}  // namespace schuss::kernels
#endif
