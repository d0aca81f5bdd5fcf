// The plain decimals in some of a table's columns. Half of a log's cells may be addresses and
// words, which it would be a waste to try.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "schuss/io/table/cells.h"

namespace schuss {

class ColumnDecimals {
 public:
  explicit ColumnDecimals(std::span<const std::size_t> columns);

  /// For the rows that start at the cells `firsts`, returns [row][column] as
  /// kernels::parse_decimals gives them. They last until the next call.
  double* parse(const Cells& cells, std::span<const std::uint32_t> firsts, char point);

 private:
  // Columns that lie side by side, and are copied at one stroke.
  struct Run {
    static constexpr std::size_t kLongest = 8;
    std::size_t first;
    std::size_t count;
  };

  std::vector<Run> runs_;
  std::size_t width_;
  Buffer<std::uint32_t> before_;
  Buffer<std::uint32_t> after_;
  Buffer<double> values_;
};

}  // namespace schuss
