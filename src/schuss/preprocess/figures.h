#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace schuss {

/// With that many significant digits, or as many more as it takes to show a change of `step`.
inline std::string fine_enough(double value, double step, int digits) {
  const double needed = step > 0 && value != 0 ? 3 + std::log10(std::abs(value) / step) : 0;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp<double>(needed, digits, 17)));
}

}  // namespace schuss
