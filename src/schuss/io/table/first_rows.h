// A view of a table's first rows, from which guesses about the whole file are made.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "schuss/data/cell_values.h"
#include "schuss/io/table/head.h"

namespace schuss {

/// Under either decimal mark, since these guesses come before that is known.
inline std::optional<double> number_either_way(std::string_view cell) {
  const std::optional<double> number = number_in_cell(cell, '.');
  return number ? number : number_in_cell(cell, ',');
}

struct FirstRows {
  const Cells& cells;
  std::span<const Cells::Row> rows;
  std::size_t width;
  const TableHead& head;  ///< As far as it is known.

  /// Without space around it, and empty past the end of a short row.
  std::string_view cell(Cells::Row row, std::size_t column) const {
    return column < row.size ? trim_cell(cells.raw(row.first + column)) : std::string_view();
  }

  /// The column's cells that are not missing.
  std::vector<std::string_view> values(std::size_t column) const {
    std::vector<std::string_view> found;
    for (const Cells::Row row : rows) {
      if (!head.is_missing(cell(row, column))) found.push_back(cell(row, column));
    }
    return found;
  }

  /// Up to `count` of the rows after the first.
  FirstRows below(std::size_t count) const {
    return {cells, rows.subspan(1, std::min(count, rows.size() - 1)), width, head};
  }
};

}  // namespace schuss
