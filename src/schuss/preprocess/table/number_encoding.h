// A numeric column as features:
//
//   t = asinh((x - origin) / knee), or x itself if knee is 0
//   z = clamp((t - centre) * scale, low, high)
//
// then z, each piecewise-linear bin of z less its mean, and a flag for a missing value if training
// had any. A missing value has z = fill, and 0 for each bin.
//
// As a Field it has knots and no bins, and is z alone, which is NaN in place of the flag.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "schuss/kernels/checks.h"
#include "schuss/preprocess/percentages.h"
#include "schuss/preprocess/table/bins.h"
#include "schuss/preprocess/table/knots.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {

/// Whether floats would leave too few digits of the differences among values near `centre`. A
/// constant counts only if it is large, since later values may differ.
inline bool needs_origin(double centre, double spread) {
  return 4096 * spread < std::abs(centre) &&
         (spread > 1e-12 * std::abs(centre) || std::abs(centre) >= 65536);
}

/// The 5th, 50th and 95th percentiles of the sizes of the non-zeros, in a sample. None if they are
/// few.
std::optional<std::array<double, 3>> size_percentiles(std::span<const double> values);

struct NumberEncoding {
  double origin = 0;
  double knee = 0;
  double centre = 0;
  double scale = 1;
  double low = -std::numeric_limits<float>::max();
  double high = std::numeric_limits<float>::max();
  float fill = 0;
  std::vector<Bin> bins;
  Knots knots;
  bool drifts = false;  ///< See Field.
  float relevance = 1;  ///< See Field.
  std::string unit;     ///< What its cells may have beside the number.
  bool flags_missing = false;
  /// Whether 0 is the usual value, so that sparse rows should leave it out.
  bool mostly_zero = false;
  /// The ends of the training values. For numbers as stored, only the larger size is known.
  double least = 0;
  double greatest = 0;
  /// The 5th, 50th and 95th percentiles of the sizes of its non-zeros. Unknown for numbers as
  /// stored.
  std::optional<std::array<double, 3>> sizes;
  /// Whether training wrote 5% for 5. Unknown in the files of release 0.1.0.
  std::optional<bool> percent_signs;

  /// `responses` is for the rows of `sample`.
  static NumberEncoding learn(const NumberSample& sample, const TrainingRows& training,
                              const Responses& responses, std::size_t most_bins);
  /// For --scale none, from a survey of `count` values.
  static NumberEncoding as_stored(const kernels::NumberSurvey& survey, std::size_t count,
                                  bool keeps_origin);
  static NumberEncoding from_json(const Json& json);
  Json to_json() const;

  /// Moves `low` and `high` from one training range beyond each end to where only floats need them,
  /// unless values of the training sample itself must be clipped.
  void extrapolate(const NumberSample& sample);
  bool extrapolates() const;
  /// Values outside these two, which are finite, are more than one training range beyond an end.
  std::pair<double, double> familiar_range() const;
  std::optional<PercentStyle> percent_style() const;

  /// Its bins give way to knots.
  void make_field(const NumberSample& sample);
  bool is_field() const { return !knots.places.empty(); }
  Field field() const {
    return {Field::kNumber, 0,      knots.places, knots.ties, flags_missing,
            extrapolates(), drifts, false,        relevance};
  }

  std::size_t width() const { return 1 + bins.size() + std::size_t{flags_missing && !is_field()}; }
  /// The first feature of a missing value.
  float gap() const { return flags_missing && is_field() ? NAN : fill; }
  bool is_as_stored() const { return high == std::numeric_limits<float>::max(); }
  double compressed(double x) const { return knee > 0 ? std::asinh((x - origin) / knee) : x; }
  float standardised(double x) const {
    return static_cast<float>(std::clamp((compressed(x) - centre) * scale, low, high));
  }

  /// Writes width() features.
  void encode(double x, float* out) const {
    const bool missing = !std::isfinite(x);
    const float z = missing ? gap() : standardised(x);
    *out++ = z;
    for (const Bin& bin : bins) *out++ = missing ? 0 : bin(z) - bin.mean;
    if (flags_missing && !is_field()) *out = missing ? 1 : 0;
  }

  /// The value that `standardised` takes to z.
  double original(double z) const;
  /// What follows the column's name in a feature's name.
  std::string suffix(std::size_t feature) const;
  std::string summary() const;
};

}  // namespace schuss
