// Figures for people to read.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>

#include "schuss/base/text.h"

namespace schuss {

/// With at least that many significant digits, such as "0.0210" or "-1,250" for three.
inline std::string rounded(double value, int digits = 3) {
  const double size = std::abs(value);
  if (size != 0 && !(size >= std::pow(10, digits - 1) - 0.05 && size < 1e15)) {
    return fmt::format("{:#.{}g}", value, digits);
  }
  return (value < 0 ? "-" : "") + with_commas(std::llround(size));
}

/// Such as "97.50%" for 0.975.
inline std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

}  // namespace schuss
