#include "schuss/report/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace schuss::report {
namespace {

constexpr double kMostTicks = 6;

std::string tick_label(double value) {
  for (const auto& [unit, suffix] : {std::pair{1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
    if (std::abs(value) >= unit && std::abs(value) < 1e12)
      return fmt::format("{:.6g}{}", value / unit, suffix);
  }
  if (value != 0 && std::abs(value) < 0.00099) {  // Short enough to clear the axis's title.
    const double power = std::floor(std::log10(std::abs(value)) + 1e-9);
    return fmt::format("{:.4g}e{}", value / std::pow(10, power), static_cast<int>(power));
  }
  return fmt::format("{:.6g}", value);
}

}  // namespace

Axis::Axis(double least, double most, bool logarithmic)
    // Within a factor of four, even marks read better.
    : logarithmic_(logarithmic && most > 4 * least),
      low_(logarithmic_ ? std::log10(least) : least),
      high_(logarithmic_ ? std::log10(most) : most) {
  const double scale = std::max(std::abs(low_), std::abs(high_));
  const double margin = high_ - low_ > 1e-6 * scale ? 0.03 * (high_ - low_)
                        : scale > 0                 ? 0.05 * scale
                                                    : 1;
  if (logarithmic_ || low_ != 0) low_ -= margin;
  high_ += margin;
  logarithmic_ ? mark_decades() : mark_evenly();
}

double Axis::position(double value) const {
  const double along = logarithmic_ ? std::log10(std::max(value, 1e-300)) : value;
  return std::clamp((along - low_) / (high_ - low_), 0.0, 1.0);
}

void Axis::mark_evenly() {
  const double least_step = (high_ - low_) / kMostTicks;
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  const double ratio = least_step / decade;
  const double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  const bool is_plain = low_ > 1000 && high_ < 10'000 && step < 100;  // A year is no "1.98k".
  for (auto i = std::llround(std::ceil(low_ / step)); i * step <= high_; ++i) {
    ticks_.push_back({i * step, is_plain ? fmt::format("{:.6g}", i * step) : tick_label(i * step)});
  }
}

void Axis::mark_decades() {
  const double decades = high_ - low_;
  const int every = static_cast<int>(std::ceil(decades / kMostTicks));
  const auto within = decades < 2     ? std::vector{1, 2, 5}
                      : decades < 3.2 ? std::vector{1, 3}
                                      : std::vector{1};
  for (int power = static_cast<int>(std::floor(low_ / every)) * every; power <= high_;
       power += every) {
    for (const int factor : within) {
      const double value = factor * std::pow(10, power);
      if (std::log10(value) >= low_ && std::log10(value) <= high_)
        ticks_.push_back({value, tick_label(value)});
    }
  }
}

}  // namespace schuss::report
