// A numeric column as features:
//
//   t = asinh((x - origin) / knee), or x itself if knee is 0
//   z = clamp((t - centre) * scale, low, high)
//
// then z, each ramp of z less its mean, and a flag for a missing value if training had any. A
// missing value has z = fill, and 0 for each ramp.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "schuss/kernels/checks.h"
#include "schuss/preprocess/table/bins.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {

struct NumberEncoding {
  double origin = 0;
  double knee = 0;
  double centre = 0;
  double scale = 1;
  double low = -std::numeric_limits<float>::max();
  double high = std::numeric_limits<float>::max();
  float fill = 0;
  std::vector<Ramp> ramps;
  bool flags_missing = false;
  /// Whether 0 is the usual value, so that sparse rows should leave it out.
  bool mostly_zero = false;

  /// `responses` is for the rows of `sample`.
  static NumberEncoding learn(const NumberSample& sample, const TrainingRows& training,
                              const Responses& responses, std::size_t most_ramps);
  /// For --scale none, from a survey of `count` values.
  static NumberEncoding as_stored(const kernels::NumberSurvey& survey, std::size_t count);
  static NumberEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const { return 1 + ramps.size() + std::size_t{flags_missing}; }
  bool is_as_stored() const { return high == std::numeric_limits<float>::max(); }
  double compressed(double x) const { return knee > 0 ? std::asinh((x - origin) / knee) : x; }
  float standardised(double x) const {
    return static_cast<float>(std::clamp((compressed(x) - centre) * scale, low, high));
  }

  /// Writes width() features.
  void encode(double x, float* out) const {
    const bool missing = !std::isfinite(x);
    const float z = missing ? fill : standardised(x);
    *out++ = z;
    for (const Ramp& ramp : ramps) *out++ = missing ? 0 : ramp(z) - ramp.mean;
    if (flags_missing) *out = missing ? 1 : 0;
  }

  /// The value that `standardised` takes to z.
  double original(float z) const;
  /// What follows the column's name in a feature's name.
  std::string suffix(std::size_t feature) const;
  std::string summary() const;
};

}  // namespace schuss
