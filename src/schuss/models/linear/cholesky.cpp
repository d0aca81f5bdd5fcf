#include "schuss/models/linear/cholesky.h"

#include <cmath>
#include <numeric>

namespace schuss::linear {

Cholesky::Cholesky(std::vector<double> square, const std::vector<bool>& wanted)
    : size_(wanted.size()), lower_(std::move(square)) {
  // Features are floats, so a few of their roundings leave about this share of a column's square.
  constexpr double kLeastPivot = 1e-12;
  for (std::size_t i = 0; i < size_; ++i) {
    const std::span<double> row = std::span(lower_).subspan(i * size_, i + 1);
    solve_lower(row, 0, i);
    const double left =
        row[i] - std::transform_reduce(row.begin(), row.end() - 1, row.begin(), 0.0);
    row[i] = wanted[i] && left > kLeastPivot * row[i] ? std::sqrt(left) : 0;
  }
}

void Cholesky::solve_lower(std::span<double> values, std::size_t first, std::size_t end) const {
  for (std::size_t i = first; i < end; ++i) {
    const double* row = &lower_[i * size_];
    const double known = std::transform_reduce(row + first, row + i, &values[first], 0.0);
    values[i] = row[i] > 0 ? (values[i] - known) / row[i] : 0;
  }
}

double Cholesky::inverse_at(std::size_t column) const {
  std::vector<double> values(size_);
  values[column] = 1;
  solve_lower(values, column, size_);
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
}

void Cholesky::solve(std::span<double> values) const {
  solve_lower(values, 0, size_);
  for (std::size_t i = size_; i-- > 0;) {
    if (!has(i)) continue;
    const double* row = &lower_[i * size_];
    values[i] /= row[i];
    for (std::size_t j = 0; j < i; ++j) values[j] -= has(j) ? values[i] * row[j] : 0;
  }
}

}  // namespace schuss::linear
