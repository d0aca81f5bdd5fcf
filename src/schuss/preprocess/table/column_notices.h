// What there is to tell of columns whose values differ from those of training.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "schuss/preprocess/table/column_encoding.h"

namespace schuss {

class ColumnNotices {
 public:
  /// The data must outlive it. Rows of weight 0 are as if absent.
  explicit ColumnNotices(const Dataset& data)
      : data_(data), has_weightless_rows_(std::ranges::count(data.weights, 0.0F) > 0) {}

  /// `what` follows the column's name.
  void add(const std::string& column, std::string_view what);
  /// Of missing values, of those far outside the range of training, and of a change of unit.
  void check_numbers(const ColumnEncoding& column, std::span<const double> values);
  /// The same for all the columns of data that is a matrix.
  void check_matrix(std::span<const ColumnEncoding> columns);
  /// Of values that training did not see. `features` has one for each entry of `texts`.
  void check_categories(const ColumnEncoding& column, const Texts& texts,
                        std::span<const std::uint32_t> features);

  /// A wide table's are cut short.
  void append_to(std::vector<std::string>& notices) const;

 private:
  std::string in_rows(std::size_t count) const;
  bool counts(std::size_t row) const { return !has_weightless_rows_ || data_.weights[row] > 0; }
  void check_sizes(const std::string& column, const NumberEncoding& number,
                   std::span<const double> values);
  void check_counted_numbers(const ColumnEncoding& column, std::span<const double> values);

  const Dataset& data_;
  bool has_weightless_rows_;
  std::vector<std::string> lines_;
};

}  // namespace schuss
