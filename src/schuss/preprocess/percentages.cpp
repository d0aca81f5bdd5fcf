#include "schuss/preprocess/percentages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace schuss {
namespace {

// Of the values that are neither 0 nor missing, and have a sign or lack one.
std::vector<double> sizes_where(std::span<const double> values, const PercentSigns& has_sign,
                                bool with_sign) {
  std::vector<double> sizes;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if ((has_sign && has_sign(row)) == with_sign && std::isnormal(values[row]))
      sizes.push_back(std::abs(values[row]));
  }
  return sizes;
}

double mean_size(std::span<const double> sizes) {
  return std::reduce(sizes.begin(), sizes.end()) / static_cast<double>(sizes.size());
}

}  // namespace

PercentStyle PercentStyle::of(std::span<const double> values, const PercentSigns& has_sign) {
  if (!has_sign) return {};
  const std::vector<double> sizes = sizes_where(values, has_sign, true);
  if (sizes.empty()) return {};
  return {true, mean_size(sizes), std::ranges::max(sizes)};
}

// The two readings are a factor of 100 apart. Values a hundredth of the usual size are unlikely, so
// the larger reading is taken unless it is too large.
Array<double> PercentStyle::adopt(Array<double> values, const PercentSigns& has_sign,
                                  std::string& doubt) const {
  constexpr std::size_t kEnoughCells = 10;
  if (!signs && !has_sign) return values;
  const std::vector<double> sizes = sizes_where(values, has_sign, !signs);
  if (sizes.empty()) return values;
  const double size = mean_size(sizes) * (signs ? 100 : 1);  // Under the larger reading.
  const bool few = sizes.size() < kEnoughCells;
  const bool fits = size <= 2 * largest && (few || size <= 10 * typical);
  const bool larger = fits && !(few && !signs && largest <= 1);
  const auto convert = [&](double x) { return larger != signs ? x : signs ? x * 100 : x / 100; };
  if (few && fits) {
    doubt = signs ? fmt::format("had percent signs in training, so {:g} is taken as {:g}%",
                                sizes[0], convert(sizes[0]))
                  : fmt::format("had no percent signs in training; {:g}% is taken as {:g}",
                                sizes[0], convert(sizes[0]));
  }
  Buffer<double> converted(values);
  for (std::size_t row = 0; row < converted.size(); ++row) {
    if ((has_sign && has_sign(row)) != signs) converted[row] = convert(converted[row]);
  }
  return converted;
}

}  // namespace schuss
