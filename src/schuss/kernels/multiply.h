// Matrix products, on one thread. The order of every sum follows from the operands alone.
#pragma once

#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

/// Where a matrix's rows start: evenly spaced, or at listed offsets. Listed rows may overlap, which
/// is how a convolution sees the patches of an image as a matrix without copying each one.
template <class T>
struct Rows {
  T* data;
  std::size_t stride = 0;
  const std::int32_t* offsets = nullptr;

  T* operator[](std::size_t row) const {
    return offsets != nullptr ? data + offsets[row] : data + row * stride;
  }
  /// The part that starts at this row and column.
  Rows from(std::size_t row, std::size_t column) const {
    if (offsets != nullptr) return {data + column, 0, offsets + row};
    return {data + row * stride + column, stride};
  }
};

/// C = A B + bias, or C += A B. C is m by n, and each of its values sums k products.
struct Product {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Rows<const float> a;
  Rows<const float> b;
  Rows<float> c;
  bool accumulate = false;      ///< Adds to C, whose rows may then overlap.
  const float* bias = nullptr;  ///< n values for every row, if it does not accumulate.
  std::size_t a_step = 1;  ///< Above 1, A is transposed: its value (i, l) is at i + l * a_step.
};

/// B is k by n. Its rows are read in whole vectors, so they must lie in a Buffer.
void multiply(const Product& product);

/// The same for a product that accumulates, and faster where A is mostly zeros, as gradients are
/// behind max-pooling. A's rows must be evenly spaced.
void multiply_skipping_zeros(const Product& product);

/// B is given transposed, n by k, so each value is a dot product of two rows. This fills the
/// vectors whatever n is, but pays for adding up their lanes, so it suits a large k. `a_step` must
/// be 1.
void multiply_transposed(const Product& product);

/// Whether multiply_transposed is faster for this shape than `multiply`.
bool prefers_transposed(std::size_t n, std::size_t k);

/// to[j][i] = from[i][j]
void transpose(std::size_t rows, std::size_t columns, const float* from, std::size_t from_stride,
               float* to, std::size_t to_stride);

}  // namespace schuss::kernels
