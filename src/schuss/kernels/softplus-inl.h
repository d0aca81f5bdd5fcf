// log(1 + exp(x)), in a form that cannot overflow.
#if defined(SCHUSS_KERNELS_SOFTPLUS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_SOFTPLUS_INL_H
#undef SCHUSS_KERNELS_SOFTPLUS_INL_H
#else
#define SCHUSS_KERNELS_SOFTPLUS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

HWY_INLINE Vec softplus(Vec x) {
  const Vec rest = hn::Log1p(kFloats, hn::Exp(kFloats, hn::Neg(hn::Abs(x))));
  return hn::Add(hn::Max(x, zero()), rest);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
