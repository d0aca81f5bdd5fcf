// Running sums over the features of some rows, from which to centre and scale them.
#pragma once

#include <span>
#include <vector>

#include "schuss/data/examples.h"

namespace schuss {

struct FeatureMoments {
  struct Totals {
    double rows = 0;
    double weight = 0;
    double non_zeros = 0;  ///< Like the next and the columns' sums, it is by the rows' weights.
    double squares = 0;
    double largest = 0;  ///< Of the absolute values that the sums have seen.
  };
  Totals totals;
  /// For each column, over its non-zeros. They are empty until `add` is called.
  std::vector<double> present;
  std::vector<double> values;
  std::vector<double> squares;

  /// Takes in rows whose scaling is still to be found. A sample stands for many rows, unless `all`
  /// is set or there is a value or a weight far beyond any that the sample has. Returns the largest
  /// absolute value that it met, after `scaling`.
  double add(const Examples& examples, std::span<const RowIndex> rows, const Scaling& scaling = {},
             bool all = false);

  double mean(std::size_t column) const { return values[column] / totals.weight; }
};

/// The largest absolute value in a matrix of examples, as stored. 0 for other forms.
double largest_value(const Examples& examples);

/// Rows that FeatureMoments::add takes whole.
inline constexpr std::size_t kMomentSampleRows = 512;

}  // namespace schuss
