// A data set's own values, by the columns of a model.
#pragma once

#include <string>
#include <vector>

#include "schuss/preprocess/preprocessor.h"

namespace schuss {

class ColumnCells {
 public:
  /// The preprocessor has accepted the data. Both must outlive this.
  ColumnCells(const Preprocessor& preprocessor, const Dataset& data);

  /// Empty for a missing value.
  std::string text(std::size_t column, RowIndex row) const;
  /// Of a column of numbers or dates, with NaN where one is missing.
  std::vector<double> numbers(std::size_t column, std::span<const RowIndex> rows,
                              ThreadPool& pool) const;

 private:
  const Column* in_table(std::size_t column) const;

  const Preprocessor& preprocessor_;
  const Dataset& data_;
  std::vector<std::size_t> places_;  // In a table.
  std::size_t shift_ = 0;            // In a LIBSVM file. It may wrap around.
};

/// Such as "2024-01-31", or "2024-01-31 13:45:00" if it has a time of day.
std::string date_text(double seconds);

}  // namespace schuss
