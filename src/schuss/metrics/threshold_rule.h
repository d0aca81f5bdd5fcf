// What --threshold asks for: a number, or an aim from which labelled rows give one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schuss/base/option.h"
#include "schuss/metrics/ranking.h"

namespace schuss {

struct ThresholdRule {
  enum Aim {
    kFixed,      ///< `value` is the threshold.
    kF1,         ///< The best F1.
    kRecall,     ///< The fewest false positives at a recall of `value` or more.
    kPrecision,  ///< The best recall at a precision of `value` or more.
    kCost,       ///< The least cost, if a miss costs `value` times what a false positive does.
  };

  Aim aim = kFixed;
  double value = 0;

  /// As users write it: 0.3, f1, recall=0.8, precision=0.9 or cost=5.
  static std::optional<ThresholdRule> parse(std::string_view text);
  static Syntax<ThresholdRule> syntax();
  std::string text() const;

  /// A short number between the confidences of the last row to flag and the next. If no threshold
  /// has the precision that is asked for, it takes the one that comes nearest.
  OperatingPoint choose(const Ranking& ranking) const;
  bool is_met_by(const OperatingPoint& point) const;
};

}  // namespace schuss
