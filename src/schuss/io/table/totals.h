// Tells whether a table ends with a spreadsheet's row of totals.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "schuss/data/table.h"

namespace schuss {

/// Such a row shows in one of the first columns of numbers.
class TotalsFinder {
 public:
  /// Takes the next rows.
  void add(std::span<const Column> columns, std::size_t rows);

  /// Whether the last value is the sum of the others, and too large for that to be chance.
  bool are_totals() const;
  /// Whether it is large enough, for a reader that has seen only some of the rows.
  bool could_be_totals() const;

 private:
  struct Tally {
    double last = 0;
    double sum = 0;  ///< Of the values before the last, as is the next.
    double largest = 0;
  };

  std::size_t rows_ = 0;
  std::vector<Tally> tallies_;
};

}  // namespace schuss
