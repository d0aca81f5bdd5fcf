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
    double trimmed = 0;  ///< How many values were too far out to count in full.
  };
  Totals totals;
  /// For each column, over its non-zeros. They are empty until `add` is called.
  std::vector<double> present;
  std::vector<double> values;
  std::vector<double> squares;

  struct Care {
    bool all_rows = false;
    /// Counts a value far outside its column's central range as if it were nearer.
    bool trims_outliers = false;
  };

  /// Takes in rows whose scaling is still to be found. A sample stands for many rows, unless there
  /// is a value or a weight far beyond any that the sample has. Returns the largest absolute value
  /// that it met, after `scaling`.
  double add(const Examples& examples, std::span<const RowIndex> rows, Care care,
             const Scaling& scaling = {});

  double mean(std::size_t column) const { return values[column] / totals.weight; }
};

/// The largest absolute value in a matrix of examples, as stored. 0 for other forms.
double largest_value(const Examples& examples);

/// Rows that FeatureMoments::add takes whole.
inline constexpr std::size_t kMomentSampleRows = 512;

}  // namespace schuss
