// Passes over a caller's arrays, which may hold anything.
#pragma once

#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

/// Whether no value is infinite, nor NaN unless that is allowed.
bool all_usable(const float* values, std::size_t count, bool allow_nan);

/// to[i] = from[i * stride]. A value too large for a float becomes infinite.
void narrow(const double* from, std::ptrdiff_t stride, std::size_t count, float* to);

struct IndexSurvey {
  std::uint32_t largest;
  std::size_t falls;  ///< How many are no larger than the one before.
};

/// `count` is from 1 to 2^32.
IndexSurvey survey_indices(const std::uint32_t* indices, std::size_t count);

}  // namespace schuss::kernels
