#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace schuss::linear {

/// The factor L of a small Gram matrix L L', which may be singular. A column that those before it
/// explain to within rounding is left out, as if the matrix did not have it.
class Cholesky {
 public:
  /// Reads the lower triangle of a square, by rows. Only the columns that are `wanted` take part.
  Cholesky(std::vector<double> square, const std::vector<bool>& wanted);

  bool has(std::size_t column) const { return pivot(column) > 0; }
  /// What is left of a column's square after regression on those before it.
  double pivot(std::size_t column) const {
    return lower_[column * size_ + column] * lower_[column * size_ + column];
  }
  /// The diagonal of the inverse.
  double inverse_at(std::size_t column) const;
  /// Multiplies by the inverse. The columns that were left out become 0.
  void solve(std::span<double> values) const;

 private:
  /// Multiplies the values up to `end` by the inverse of L. Those before the `first` must be 0.
  void solve_lower(std::span<double> values, std::size_t first, std::size_t end) const;

  std::size_t size_;
  std::vector<double> lower_;
};

}  // namespace schuss::linear
