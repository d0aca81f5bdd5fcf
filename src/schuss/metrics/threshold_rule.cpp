#include "schuss/metrics/threshold_rule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "schuss/base/text.h"

namespace schuss {
namespace {

// In the order of ThresholdRule::Aim.
constexpr std::array<std::string_view, 5> kAimPrefixes = {"", "f1",
                                                          "recall=", "precision=", "cost="};

// More is better, and the second number breaks ties.
std::pair<double, double> merit_of(const ThresholdRule& rule, const OperatingPoint& point) {
  switch (rule.aim) {
    case ThresholdRule::kRecall:
      return {std::min(point.recall(), rule.value), -point.false_positives};
    case ThresholdRule::kPrecision:
      return {std::min(point.precision(), rule.value), point.recall()};
    case ThresholdRule::kCost:
      return {-point.false_positives - rule.value * point.misses(), 0};
    default:
      return {point.f1(), 0};
  }
}

// It keeps clear of both, since another runtime may round their probabilities otherwise.
double short_number_between(double low, double high) {
  const double middle = std::midpoint(low, high);
  for (int digits = 1; digits < std::numeric_limits<double>::max_digits10; ++digits) {
    const double number = to_number(fmt::format("{:.{}g}", middle, digits)).value_or(middle);
    if (std::abs(number - middle) <= (high - low) / 4) return number;
  }
  return middle;
}

}  // namespace

std::optional<ThresholdRule> ThresholdRule::parse(std::string_view text) {
  if (text == kAimPrefixes[kF1]) return ThresholdRule{kF1};
  for (const Aim aim : {kFixed, kRecall, kPrecision, kCost}) {
    if (!text.starts_with(kAimPrefixes[aim])) continue;
    const std::optional<double> value = to_number(text.substr(kAimPrefixes[aim].size()));
    if (value && (aim == kFixed || (*value > 0 && (aim == kCost || *value <= 1))))
      return ThresholdRule{aim, *value};
  }
  return std::nullopt;
}

Syntax<ThresholdRule> ThresholdRule::syntax() {
  return {"RULE",
          "a number, f1, recall=R, precision=P or cost=C, with R, P and C above 0, and R and P at "
          "most 1",
          parse, [](const ThresholdRule& rule) { return rule.text(); }};
}

std::string ThresholdRule::text() const {
  return aim == kF1 ? std::string(kAimPrefixes[aim])
                    : fmt::format("{}{}", kAimPrefixes[aim], value);
}

OperatingPoint ThresholdRule::choose(const Ranking& ranking) const {
  std::optional<OperatingPoint> best;
  std::optional<double> next;  // The confidence below the best.
  ranking.for_each_threshold([&](const OperatingPoint& point) {
    // With recall, the later of two equals has found more at no cost.
    const bool better = !best || (aim == kRecall ? merit_of(*this, point) >= merit_of(*this, *best)
                                                 : merit_of(*this, point) > merit_of(*this, *best));
    if (better) {
      best = point;
      next.reset();
    } else if (!next) {
      next = point.threshold;
    }
  });
  const double floor = ranking.scale().is_probability ? 0 : best->threshold - 1;
  best->threshold = short_number_between(next.value_or(floor), best->threshold);
  return *best;
}

bool ThresholdRule::is_met_by(const OperatingPoint& point) const {
  return aim != kPrecision || point.precision() >= value;
}

}  // namespace schuss
