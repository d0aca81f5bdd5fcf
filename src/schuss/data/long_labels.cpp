#include "schuss/data/long_labels.h"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

namespace schuss {

std::string class_name_of(double value) { return fmt::format("{}", value + 0.0); }  // Never "-0".

Labels with_long_labels(Array<double> values, std::span<const LongLabel> exact) {
  if (exact.empty()) return {.values = std::move(values)};
  Labels labels;
  Buffer<double> codes(values);
  std::unordered_map<std::string, double> places;
  for (std::size_t row = 0, next = 0; row < codes.size(); ++row) {
    if (std::isnan(codes[row])) continue;
    const bool is_long = next < exact.size() && exact[next].row == row;
    const auto [place, added] = places.try_emplace(
        is_long ? exact[next++].digits : class_name_of(codes[row]), labels.names.size());
    if (added) labels.names.push_back(place->first);
    codes[row] = place->second;
  }
  labels.values = std::move(codes);
  return labels;
}

}  // namespace schuss
