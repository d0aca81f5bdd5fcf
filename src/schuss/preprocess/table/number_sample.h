// The values of numeric columns in some training rows, in one form for tables and matrices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/preprocess/feature_encoder.h"

namespace schuss {

/// The rows where one column is not zero. NaN is a missing value.
struct NumberSample {
  std::span<const RowIndex> rows;  ///< All that were sampled.
  std::vector<RowIndex> places;    ///< Those that have `values`.
  std::vector<double> values;

  std::size_t zeros() const { return rows.size() - values.size(); }
  bool is_constant() const;
  /// Whether it rises, or falls, from the first rows to the last, and hardly ever turns back.
  bool follows_row_order() const;
  /// A value for each of `rows`.
  std::vector<double> with_zeros() const;
};

/// Up to `most` of `rows`, one from each of equal runs. The choice depends on the counts alone.
std::vector<RowIndex> spread_sample(std::span<const RowIndex> rows, std::size_t most);

/// A sample for each of `columns`, which rise.
std::vector<NumberSample> sample_numbers(const Dataset& data, std::span<const std::size_t> columns,
                                         std::span<const RowIndex> rows, ThreadPool& pool);

/// Those of `rows` that have the least or the greatest value of a column, where that is more than
/// its sample's range beyond that range.
std::vector<RowIndex> find_outliers(const Dataset& data, std::span<const std::size_t> columns,
                                    std::span<const NumberSample> samples,
                                    std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss
