#pragma once

#include <optional>
#include <vector>

namespace schuss::kinetics {

/// sum weights[j] * n[j] >= least.
struct Constraint {
  std::vector<double> weights;
  double least;
};

/// The n >= 0 with the smallest sum that meets the constraints, if any does.
std::optional<std::vector<double>> smallest_sum(std::size_t variables,
                                                std::vector<Constraint> constraints);

}  // namespace schuss::kinetics
