// Passes over a caller's arrays, which may hold anything.
#pragma once

#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

/// Whether no value is infinite, nor NaN unless that is allowed.
bool all_usable(const float* values, std::size_t count, bool allow_nan);

/// The largest absolute value. It is not finite if any value is not.
float largest_magnitude(const float* values, std::size_t count);

/// Both set to[i] = from[i * stride], and return largest_magnitude of the copy. A value too large
/// for a float becomes infinite.
float copy_floats(const float* from, std::ptrdiff_t stride, std::size_t count, float* to);
float narrow(const double* from, std::ptrdiff_t stride, std::size_t count, float* to);

struct NumberSurvey {
  std::size_t missing = 0;  ///< NaN or infinite. The sum leaves these out.
  std::size_t zeros = 0;
  double sum = 0;
  double largest = 0;  ///< In magnitude. It may be infinite.
};

NumberSurvey survey_numbers(const double* values, std::size_t count);

/// How many values lie from `low` to `high`. NaN never does.
std::size_t count_within(const double* values, std::size_t count, double low, double high);

/// x -> clamp((x - centre) * scale, low, high), or `fill` for what is NaN or infinite.
struct Standard {
  double centre;
  double scale;
  double low;
  double high;
  double fill;
};

void standardise(const double* from, std::size_t count, const Standard& standard, float* to);

struct IndexSurvey {
  std::uint32_t largest;
  std::size_t falls;  ///< How many are no larger than the one before.
};

/// `count` is from 1 to 2^32.
IndexSurvey survey_indices(const std::uint32_t* indices, std::size_t count);

}  // namespace schuss::kernels
