#include "schuss/kinetics/paths/linear_program.h"

#include <numeric>
#include <utility>

namespace schuss::kinetics {

// The dual simplex method, with Bland's rule against cycling. All costs are positive, so n = 0 is a
// valid start. A row reads: its variable = sum weights[j] * (column j's variable) - least.
std::optional<std::vector<double>> smallest_sum(std::size_t variables,
                                                std::vector<Constraint> constraints) {
  constexpr double kTolerance = 1e-7;
  std::vector<Constraint>& rows = constraints;
  std::vector<std::size_t> in_column(variables);
  std::vector<std::size_t> in_row(rows.size());
  std::iota(in_column.begin(), in_column.end(), 0);
  std::iota(in_row.begin(), in_row.end(), variables);
  Constraint cost = {std::vector(variables, 1.0), 0};

  // The bound guards against rounding alone, and leaves a plan that is merely poor.
  for (std::size_t pivots = 0; pivots < 20 * (variables + rows.size()); ++pivots) {
    std::optional<std::size_t> i;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (rows[k].least > 10 * kTolerance && (!i || in_row[k] < in_row[*i])) i = k;
    }
    if (!i) break;
    Constraint& row = rows[*i];
    const auto rank = [&](std::size_t j) {
      return std::pair(cost.weights[j] / row.weights[j], in_column[j]);
    };
    std::optional<std::size_t> j;
    for (std::size_t k = 0; k < variables; ++k) {
      if (row.weights[k] > kTolerance && (!j || rank(k) < rank(*j))) j = k;
    }
    if (!j) return std::nullopt;

    const double pivot = std::exchange(row.weights[*j], -1);
    for (double& weight : row.weights) weight /= -pivot;
    row.least /= -pivot;
    const auto eliminate = [&](Constraint& other) {
      if (&other == &row || other.weights[*j] == 0) return;
      const double multiple = std::exchange(other.weights[*j], 0);
      for (std::size_t k = 0; k < variables; ++k) other.weights[k] += multiple * row.weights[k];
      other.least += multiple * row.least;
    };
    for (Constraint& other : rows) eliminate(other);
    eliminate(cost);
    std::swap(in_row[*i], in_column[*j]);
  }

  std::vector<double> n(variables);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (in_row[k] < variables) n[in_row[k]] = std::max(-rows[k].least, 0.0);
  }
  return n;
}

}  // namespace schuss::kinetics
