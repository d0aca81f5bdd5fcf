#include "schuss/kernels/differences.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/differences.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

void weigh_differences(const float* x, const float* centre, const float* weights, size_t count,
                       float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    memory.store(hn::Mul(memory.load(weights + i), difference), out + i);
  });
}

void weigh_squared_differences(const float* x, const float* centre, const float* weights,
                               size_t count, float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    memory.store(hn::Mul(memory.load(weights + i), hn::Mul(difference, difference)), out + i);
  });
}

float sum_weighed_differences(const float* x, const float* centre, const float* weights,
                              size_t count) {
  Vec sum = zero();
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec difference = hn::Sub(memory.load(x + i), memory.load(centre + i));
    sum = hn::MulAdd(memory.load(weights + i), difference, sum);
  });
  return sum_lanes(sum);
}

void weigh_relu_secants(const float* x, const float* centre, const float* weights, size_t count,
                        float* out) {
  for_each_vector(count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec to = memory.load(x + i);
    const Vec from = memory.load(centre + i);
    const Vec run = hn::Sub(to, from);
    const Vec secant = hn::Div(hn::Sub(hn::Max(to, zero()), hn::Max(from, zero())), run);
    memory.store(hn::IfThenZeroElse(hn::Eq(run, zero()), hn::Mul(memory.load(weights + i), secant)),
                 out + i);
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, weigh_differences,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))
SCHUSS_DISPATCH(void, weigh_squared_differences,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))
SCHUSS_DISPATCH(float, sum_weighed_differences,
                (const float* x, const float* centre, const float* weights, size_t count),
                (x, centre, weights, count))
SCHUSS_DISPATCH(void, weigh_relu_secants,
                (const float* x, const float* centre, const float* weights, size_t count,
                 float* out),
                (x, centre, weights, count, out))

}  // namespace schuss::kernels
#endif
