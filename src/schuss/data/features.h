// The numeric forms that a row's features can take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "schuss/base/buffer.h"

namespace schuss {

using RowIndex = std::uint32_t;

struct Shape {
  std::size_t channels = 1;
  std::size_t height = 1;
  std::size_t width = 1;

  std::size_t pixels() const { return height * width; }
  std::size_t size() const { return channels * pixels(); }
  bool operator==(const Shape&) const = default;
};

/// Pixels as [row][channel][y][x]. Bytes stay bytes, at a quarter of the memory of floats.
struct Images {
  std::size_t rows = 0;
  Shape shape;
  std::variant<Array<std::uint8_t>, Array<float>> pixels;
};

/// Values as [row][column].
struct DenseMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  Array<float> values;
};

/// Compressed rows: row r has the entries from starts[r] up to starts[r + 1], in rising order of
/// index, each index once.
struct SparseMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  Array<std::uint64_t> starts;
  Array<std::uint32_t> indices;
  Array<float> values;
};

}  // namespace schuss
