// Arithmetic on each column of a matrix, such as the channels of an image stored as
// [pixel][channel]. Any output may be the same memory as an input.
#pragma once

#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

struct Extent {
  std::size_t rows;
  std::size_t columns;
};

/// sums[c] += the sum of x[r][c] over all rows. The rows of x are `stride` apart.
void add_column_sums(Extent extent, const float* x, std::size_t stride, float* sums);

/// With u = x - x_centre and v = y - y_centre: sums[c] = sum of u, and products[c] = sum of u * v.
void column_moments(Extent extent, const float* x, const float* x_centre, const float* y,
                    const float* y_centre, float* sums, float* products);

/// out[r][c] = (x[r][c] - centre[c]) * scale[c] + shift[c]. A null centre or shift is zero.
void scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                   const float* shift, float* out);

/// out[r][c] = (x[r][c] - centre[c]) * scale[c] + shift[c] + y[r][c] * y_scale[c]
void mix_columns(Extent extent, const float* x, const float* centre, const float* scale,
                 const float* shift, const float* y, const float* y_scale, float* out);

/// out = (x - centre) * scale, for one channel of an image.
void scale_values(const float* x, std::size_t count, float centre, float scale, float* out);
void scale_bytes(const std::uint8_t* x, std::size_t count, float centre, float scale, float* out);

}  // namespace schuss::kernels
