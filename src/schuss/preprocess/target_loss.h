// The losses of a number to predict, as --loss and --quantiles name them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace schuss {

/// A loss and its first two derivatives in the score.
template <class T>
struct LossPoint {
  T value;
  T slope;
  T curvature;
};

/// Least, on average, where the score is the quantile of y at this level.
inline LossPoint<double> pinball_loss(double score, double y, double level) {
  const double slope = score > y ? 1 - level : score < y ? -level : 0;
  return {slope * (score - y), slope, 0};
}

struct TargetLoss {
  enum Kind {
    kSquared,   ///< (y - f)^2 / 2
    kAbsolute,  ///< |y - f|
    kTweedie,   ///< Half the deviance where y has the mean f and a variance in step with f^power.
  };
  /// The largest size of a prediction's logarithm, which keeps the prediction within a float.
  static constexpr double kLargestLog = 80;

  Kind kind = kSquared;
  double power = 0;  ///< From 1, which is Poisson's, to 2, which is the gamma distribution's.

  static std::optional<TargetLoss> parse(std::string_view text);
  std::string text() const;

  /// Whether a score is the logarithm of the prediction f, and not f itself.
  bool has_log_link() const { return kind == kTweedie; }
  double prediction_of(double score) const {
    return has_log_link() ? std::exp(std::clamp(score, -kLargestLog, kLargestLog)) : score;
  }
  double score_of(double prediction) const {
    return has_log_link() ? std::max(std::log(prediction), -kLargestLog) : prediction;
  }
  bool allows(double y) const { return kind != kTweedie || y > 0 || (y == 0 && power < 2); }

  LossPoint<double> at(double score, double y) const {
    if (kind == kSquared) return {(score - y) * (score - y) / 2, score - y, 1};
    if (kind == kTweedie) return tweedie_at(score, y);
    const LossPoint<double> half = pinball_loss(score, y, 0.5);
    return {2 * half.value, 2 * half.slope, 0};
  }

 private:
  LossPoint<double> tweedie_at(double score, double y) const;
};

}  // namespace schuss
