// Products of matrices that are too large for a core's cache, cut into blocks for threads.
//
// Both operands are packed a piece at a time, so either may be stored transposed. If one is mostly
// a single value, such as the zeros behind a ReLU or the background of an image, only its other
// values are multiplied. Each sum runs in the same order however the blocks are cut.
#pragma once

#include <cstddef>

#include "schuss/kernels/precision.h"

namespace schuss::kernels {

/// One of the two strides is 1.
struct Strided {
  const float* data;
  std::size_t row_stride;
  std::size_t column_stride = 1;

  Strided transposed() const { return {data, column_stride, row_stride}; }
  Strided from(std::size_t row, std::size_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

class LargeProduct {
 public:
  enum class Cut { kAny, kRows, kColumns };

  /// C = A B + bias, or C += A B. C is m by n, with no gaps, and each value sums k products.
  struct Operands {
    std::size_t m;
    std::size_t n;
    std::size_t k;
    Strided a;
    Strided b;
    float* c;
    bool accumulate = false;
    const float* bias = nullptr;
    Precision precision = Precision::kFloat32;  ///< Skipping is in float32 regardless.
    Cut cut = Cut::kAny;  ///< How threads should share C, so that each meets what is in its cache.
  };

  /// Looks at a sample of A and B, and chooses the method.
  LargeProduct(const Operands& operands, std::size_t threads);

  static std::size_t scratch_floats();
  std::size_t blocks() const { return plan_.down * plan_.across; }
  void run(std::size_t block, float* scratch) const;

  struct Plan : Operands {
    bool swapped = false;  ///< A and B have changed places, so this gives C transposed.
    bool skips = false;    ///< The values of A that equal `background`.
    float background = 0;
    std::size_t down = 1;  ///< Blocks, as is the next.
    std::size_t across = 1;
  };

  /// The sizes that the kernels of this instruction set work with.
  struct Tiling {
    std::size_t lanes;
    std::size_t tile_rows;
    std::size_t panel_width;  ///< In floats.
    std::size_t most_panels;  ///< In a block, as is the next.
    std::size_t most_rows;
  };

 private:
  static Tiling tiling();

  Plan plan_;
};

}  // namespace schuss::kernels
