// The plain decimals in some of a table's columns. Half of a log's cells may be addresses and
// words, which it would be a waste to try.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "schuss/io/table/cells.h"

namespace schuss::detect {

class ColumnDecimals {
 public:
  /// The columns are among the first `row_size`. Shorter rows are passed over.
  ColumnDecimals(std::span<const std::size_t> columns, std::size_t row_size);

  /// Starts on a block.
  void parse(const Cells& cells, char point);

  /// Takes each of the block's rows in turn, and gives its decimals as kernels::parse_decimals
  /// does. A short row has none.
  std::span<const double> of_next(Cells::Row row) {
    if (!is_whole(row)) return {};
    return {values_.data() + width_ * rows_given_++, width_};
  }

 private:
  // Columns that lie side by side, and are copied at one stroke.
  struct Run {
    static constexpr std::size_t kLongest = 8;
    std::size_t first;
    std::size_t count;
  };

  bool is_whole(Cells::Row row) const { return row.size >= row_size_; }

  std::vector<Run> runs_;
  std::size_t width_;
  std::size_t row_size_;
  std::size_t rows_given_ = 0;
  Buffer<std::uint32_t> before_;
  Buffer<std::uint32_t> after_;
  Buffer<double> values_;
};

}  // namespace schuss::detect
