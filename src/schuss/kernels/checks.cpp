// Mostly plain loops, which the compiler vectorises for each instruction set.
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

// Without its sign, a NaN's bits are above those of infinity, and a number's are below.
constexpr auto kInfinite = std::bit_cast<std::uint32_t>(HUGE_VALF);
HWY_INLINE std::uint32_t magnitude_bits(float x) {
  return std::bit_cast<std::uint32_t>(x) << 1 >> 1;
}

HWY_INLINE bool none_infinite(const float* values, size_t count) {
  std::uint32_t infinite = 0;
  for (size_t i = 0; i < count; ++i) {
    infinite |= static_cast<std::uint32_t>(magnitude_bits(values[i]) == kInfinite);
  }
  return infinite == 0;
}

float largest_magnitude(const float* values, size_t count) {
  // Two halves at once keep more loads in flight.
  const size_t half = (count + 1) / 2;
  const float* second = values + count - half;
  std::uint32_t largest = 0;
  for (size_t i = 0; i < half; ++i) {
    largest = std::max(largest, std::max(magnitude_bits(values[i]), magnitude_bits(second[i])));
  }
  return std::bit_cast<float>(largest);
}

bool all_usable(const float* values, size_t count, bool allow_nan) {
  return magnitude_bits(largest_magnitude(values, count)) < kInfinite ||
         (allow_nan && none_infinite(values, count));
}

template <class T>
HWY_INLINE float copy_as_floats(const T* from, std::ptrdiff_t stride, size_t count, float* to) {
  std::uint32_t largest = 0;
  const auto take = [&](size_t i, T value) SCHUSS_INLINE_LAMBDA {
    to[i] = static_cast<float>(value);
    largest = std::max(largest, magnitude_bits(static_cast<float>(value)));
  };
  if (stride == 1) {
    for (size_t i = 0; i < count; ++i) take(i, from[i]);
  } else {
    for (size_t i = 0; i < count; ++i, from += stride) take(i, *from);
  }
  return std::bit_cast<float>(largest);
}

float copy_floats(const float* from, std::ptrdiff_t stride, size_t count, float* to) {
  return copy_as_floats(from, stride, count, to);
}

float narrow(const double* from, std::ptrdiff_t stride, size_t count, float* to) {
  return copy_as_floats(from, stride, count, to);
}

NumberSurvey survey_numbers(const double* values, size_t count) {
  auto sums = hn::Zero(kDoubles);
  auto largest = sums;
  size_t finite = 0;
  size_t non_zeros = 0;
  const auto take = [&](const double* from) SCHUSS_INLINE_LAMBDA {
    const auto x = hn::LoadU(kDoubles, from);
    const auto usable = hn::Lt(hn::Abs(x), hn::Set(kDoubles, HUGE_VAL));
    finite += hn::CountTrue(kDoubles, usable);
    non_zeros += kDoubleLanes - hn::CountTrue(kDoubles, hn::Eq(x, hn::Zero(kDoubles)));
    sums = hn::Add(sums, hn::IfThenElseZero(usable, x));
    largest = hn::Max(largest, hn::IfThenElseZero(hn::Eq(x, x), hn::Abs(x)));
  };
  const size_t whole = count / kDoubleLanes * kDoubleLanes;
  for (size_t i = 0; i < whole; i += kDoubleLanes) take(values + i);
  double rest[kDoubleLanes] = {};
  std::copy(values + whole, values + count, rest);
  take(rest);
  return {whole + kDoubleLanes - finite, count - non_zeros,
          hn::GetLane(hn::SumOfLanes(kDoubles, sums)),
          hn::GetLane(hn::MaxOfLanes(kDoubles, largest))};
}

size_t count_within(const double* values, size_t count, double low, double high) {
  size_t within = 0;
  size_t i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) {
    const auto x = hn::LoadU(kDoubles, values + i);
    within += hn::CountTrue(
        kDoubles, hn::And(hn::Ge(x, hn::Set(kDoubles, low)), hn::Le(x, hn::Set(kDoubles, high))));
  }
  for (; i < count; ++i) within += values[i] >= low && values[i] <= high ? 1 : 0;
  return within;
}

void standardise(const double* from, size_t count, const Standard& standard, float* to) {
  const Standard s = standard;
  const auto take = [&](auto doubles, size_t i) SCHUSS_INLINE_LAMBDA {
    const auto x = hn::LoadU(doubles, from + i);
    const auto scaled = hn::Mul(hn::Sub(x, hn::Set(doubles, s.centre)), hn::Set(doubles, s.scale));
    const auto z =
        hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(doubles, HUGE_VAL)),
                       hn::Clamp(scaled, hn::Set(doubles, s.low), hn::Set(doubles, s.high)),
                       hn::Set(doubles, s.fill));
    const hn::Rebind<float, decltype(doubles)> floats;
    hn::StoreU(hn::DemoteTo(floats, z), floats, to + i);
  };
  size_t i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) take(kDoubles, i);
  for (; i < count; ++i) take(hn::CappedTag<double, 1>(), i);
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
SCHUSS_DISPATCH(float, largest_magnitude, (const float* values, size_t count), (values, count))
SCHUSS_DISPATCH(float, copy_floats,
                (const float* from, std::ptrdiff_t stride, size_t count, float* to),
                (from, stride, count, to))
SCHUSS_DISPATCH(float, narrow, (const double* from, std::ptrdiff_t stride, size_t count, float* to),
                (from, stride, count, to))
SCHUSS_DISPATCH(NumberSurvey, survey_numbers, (const double* values, size_t count), (values, count))
SCHUSS_DISPATCH(size_t, count_within, (const double* values, size_t count, double low, double high),
                (values, count, low, high))
SCHUSS_DISPATCH(void, standardise,
                (const double* from, size_t count, const Standard& standard, float* to),
                (from, count, standard, to))
SCHUSS_DISPATCH(IndexSurvey, survey_indices, (const std::uint32_t* indices, size_t count),
                (indices, count))

}  // namespace schuss::kernels
#endif
