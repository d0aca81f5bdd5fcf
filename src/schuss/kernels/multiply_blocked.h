// Products of small matrices that kernels both write and read. Their form leaves nothing to pack
// and no edge to mask, so a product of 16 by 16 weights runs as fast as a large one.
#pragma once

#include <cstddef>

#include "schuss/base/buffer.h"
#include "schuss/kernels/precision.h"

namespace schuss::kernels {

/// A matrix stored as [vector of columns][row][lane], for the instruction set in use. What lies
/// beyond its last row and column is arbitrary, and may be overwritten.
struct Blocked {
  float* data;
  std::size_t height;  ///< The rows that it has room for.

  static std::size_t height_for(std::size_t rows) { return round_up(rows, kAlignedFloats); }
  static std::size_t floats_for(std::size_t rows, std::size_t columns) {
    return height_for(rows) * round_up(columns, kAlignedFloats);
  }
};

/// C is m by n, and each of its values sums k products. B is k by n.
struct BlockedProduct {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Blocked a;
  Blocked b;
  Blocked c;
  bool transposed = false;  ///< Whether A is given transposed, k by m.
  bool accumulate = false;
  Precision precision = Precision::kFloat32;  ///< In bfloat16, A and B are paired along k.
};

/// C = A B, or C += A B.
void multiply_blocked(const BlockedProduct& product);

/// Each rounds a matrix to bfloat16, in half the rows or half the columns. `to` may be `from`. The
/// rest of a last vector of columns must be zeros.
void pair_rows(std::size_t rows, std::size_t columns, Blocked from, Blocked to);
void pair_columns(std::size_t rows, std::size_t columns, Blocked matrix);

}  // namespace schuss::kernels
