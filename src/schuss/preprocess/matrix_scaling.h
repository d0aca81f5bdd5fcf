// What is done to wide, sparse numbers, for those who must repeat it.
#pragma once

#include <vector>

#include "schuss/base/json.h"

namespace schuss {

/// Magnitudes grow as a logarithm from the first of these, and stop at the second.
inline constexpr float kMagnitudeKnee = 4;
inline constexpr float kLargestMagnitude = 1e6F;

/// Each column's factor, from a matrix encoder's JSON. There are none if values stay as stored.
std::vector<float> matrix_factors(const Json& json);

}  // namespace schuss
