// Arithmetic on each row of a matrix. Rows may be short, so one call takes many.
#pragma once

#include <cstdint>

#include "schuss/kernels/columns.h"

namespace schuss::kernels {

/// out[r] = x[r] . weights + bias
void dot_rows(Extent extent, const float* x, const float* weights, float bias, float* out);

/// out[r][c] = x[r][c] - origin[c]. `out` may be `x`.
void subtract_from_rows(Extent extent, const float* x, const float* origin, float* out);

/// y[r][k] = max(y[r][k] + x[r] . x[r], 0), where y has `width` columns.
void add_squared_norms(Extent extent, const float* x, std::size_t width, float* y);

struct Least {
  std::uint32_t place;
  float value;
};

/// The least value of each row, and where it first occurs.
void least_of_rows(Extent extent, const float* x, Least* out);

/// Where the greatest value of each row first occurs.
void greatest_in_rows(Extent extent, const float* x, std::int32_t* out);

}  // namespace schuss::kernels
