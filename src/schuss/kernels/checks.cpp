// Plain loops, which the compiler vectorises for each instruction set.
#include "schuss/kernels/checks.h"

#include <bit>
#include <cmath>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/checks.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

bool all_usable(const float* values, size_t count, bool allow_nan) {
  // Without its sign, a NaN's bits are above those of infinity, and a number's are below.
  constexpr auto kInfinite = std::bit_cast<std::uint32_t>(HUGE_VALF);
  const auto size = [=](size_t i) { return std::bit_cast<std::uint32_t>(values[i]) << 1 >> 1; };
  std::uint32_t largest = 0;
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, size(i));
  if (largest < kInfinite || !allow_nan) return largest < kInfinite;
  std::uint32_t infinite = 0;
  for (size_t i = 0; i < count; ++i) infinite |= static_cast<std::uint32_t>(size(i) == kInfinite);
  return infinite == 0;
}

void narrow(const double* from, std::ptrdiff_t stride, size_t count, float* to) {
  if (stride == 1) {
    for (size_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
  } else {
    for (size_t i = 0; i < count; ++i, from += stride) to[i] = static_cast<float>(*from);
  }
}

IndexSurvey survey_indices(const std::uint32_t* indices, size_t count) {
  std::uint32_t largest = indices[0];
  std::uint32_t falls = 0;
  for (size_t i = 1; i < count; ++i) {
    falls += static_cast<std::uint32_t>(indices[i] <= indices[i - 1]);
    largest = std::max(largest, indices[i]);
  }
  return {largest, falls};
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(bool, all_usable, (const float* values, size_t count, bool allow_nan),
                (values, count, allow_nan))
SCHUSS_DISPATCH(void, narrow, (const double* from, std::ptrdiff_t stride, size_t count, float* to),
                (from, stride, count, to))
SCHUSS_DISPATCH(IndexSurvey, survey_indices, (const std::uint32_t* indices, size_t count),
                (indices, count))

}  // namespace schuss::kernels
#endif
