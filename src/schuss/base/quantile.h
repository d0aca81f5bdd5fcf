// Order statistics in linear time. No value may be NaN.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace schuss {

/// The value that has this share of the others below it. The share is less than 1. It reorders the
/// values, of which there must be some.
auto quantile_of(auto&& values, double share) {
  const auto below = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), values.begin() + below, values.end());
  return values.begin()[below];
}

/// Of an even number, the upper of the two in the middle.
auto median_of(auto&& values) { return quantile_of(values, 0.5); }

/// The median distance of normal values from their centre, in standard deviations.
inline constexpr double kNormalMedianError = 0.6745;

/// The median absolute deviation, among the values that differ from `centre`: otherwise a sample
/// that is mostly one value would have none. It is 0 if none differ.
inline double median_distance(std::vector<double> values, double centre) {
  std::erase(values, centre);
  for (double& value : values) value = std::abs(value - centre);
  return values.empty() ? 0 : median_of(values);
}

}  // namespace schuss
