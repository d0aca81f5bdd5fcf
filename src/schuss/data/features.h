// The numeric forms that a row's features can take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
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

/// Doubles in any layout, as a caller may have them.
struct DoubleMatrix {
  std::shared_ptr<const double> first;  ///< Null if there are none.
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;

  double at(std::size_t row, std::size_t column) const {
    return first.get()[static_cast<std::ptrdiff_t>(row) * row_stride +
                       static_cast<std::ptrdiff_t>(column) * column_stride];
  }
};

/// Values as [row][column].
struct DenseMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  Array<float> values;
  /// The largest absolute value, if the maker has looked and found all to be finite.
  std::optional<float> largest;
  /// The values before they were rounded to floats, for preprocessing to centre.
  DoubleMatrix unrounded;

  /// With all the digits that are known.
  double at(std::size_t row, std::size_t column) const {
    return unrounded.first ? unrounded.at(row, column) : values[row * columns + column];
  }

  /// `unrounded` if it is laid out as `values` is, and otherwise nothing.
  Array<double> unrounded_rows() const {
    const bool alike = unrounded.first && unrounded.column_stride == 1 &&
                       unrounded.row_stride == static_cast<std::ptrdiff_t>(columns);
    return {{unrounded.first.get(), alike ? values.size() : 0}, unrounded.first};
  }
  void set_unrounded_rows(const Array<double>& doubles) {
    unrounded = {nullptr, static_cast<std::ptrdiff_t>(columns), 1};
    if (!doubles.empty()) unrounded.first = {std::make_shared<Array<double>>(doubles), &doubles[0]};
  }
};

/// Compressed rows: row r has the entries from starts[r] up to starts[r + 1], in rising order of
/// index, each index once.
struct SparseMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  Array<std::uint64_t> starts;
  Array<std::uint32_t> indices;
  Array<float> values;
  std::optional<float> largest;  ///< As for a DenseMatrix, and so is the next. It may be empty.
  Array<double> unrounded;

  /// An entry's value, with all the digits that are known.
  double value(std::size_t entry) const {
    return unrounded.empty() ? values[entry] : unrounded[entry];
  }
};

}  // namespace schuss
