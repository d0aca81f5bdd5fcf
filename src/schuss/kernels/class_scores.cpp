#include "schuss/kernels/class_scores.h"

#include <cmath>

#include "schuss/kernels/rows.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/class_scores.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/softplus-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

void bend_and_shift(BentLine line, const float* shifts, float* x, size_t count) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec value = memory.load(x + i);
    const Vec beyond = hn::Max(hn::Sub(value, splat(line.knee)), zero());
    const Vec straight = hn::MulAdd(splat(line.slope), value, memory.load(shifts + i));
    memory.store(hn::MulAdd(splat(line.bend), beyond, straight), x + i);
  });
}

float differentiate_squared_hinge(float* x, size_t count, float factor) {
  Vec squares = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec excess = hn::IfThenElseZero(hn::FirstN(kFloats, std::min(count - i, kLanes)),
                                          hn::Max(hn::Add(memory.load(x + i), splat(1)), zero()));
    squares = hn::MulAdd(excess, excess, squares);
    memory.store(hn::Mul(excess, splat(factor)), x + i);
  });
  return sum_lanes(squares) / 2;
}

// The sum of `term` over the values.
template <class Term>
HWY_INLINE float sum_of(const float* x, size_t count, const Term& term) {
  Vec sums = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const auto inside = hn::FirstN(kFloats, std::min(count - i, kLanes));
    sums = hn::Add(sums, hn::IfThenElseZero(inside, term(memory.load(x + i))));
  });
  return sum_lanes(sums);
}

float log_sum_exp(const float* x, size_t count) {
  std::int32_t place = 0;
  kernels::greatest_in_rows({1, count}, x, &place);
  const float largest = x[place];
  return largest + std::log(sum_of(x, count, [=](Vec v) SCHUSS_INLINE_LAMBDA {
           return hn::Exp(kFloats, hn::Sub(v, splat(largest)));
         }));
}

float sum_of_softplus(const float* x, size_t count) {
  return sum_of(x, count, [](Vec v) SCHUSS_INLINE_LAMBDA { return softplus(v); });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, bend_and_shift, (BentLine line, const float* shifts, float* x, size_t count),
                (line, shifts, x, count))
SCHUSS_DISPATCH(float, differentiate_squared_hinge, (float* x, size_t count, float factor),
                (x, count, factor))
SCHUSS_DISPATCH(float, log_sum_exp, (const float* x, size_t count), (x, count))
SCHUSS_DISPATCH(float, sum_of_softplus, (const float* x, size_t count), (x, count))

}  // namespace schuss::kernels
#endif
