// The rows of two classes in the order of their scores, from which the effect of any threshold
// follows.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace schuss {

/// What comes of flagging the rows that reach a threshold.
struct OperatingPoint {
  double threshold = 0;
  double true_positives = 0;
  double false_positives = 0;
  double positives = 0;  ///< Flagged or not, as is the next.
  double negatives = 0;

  double flagged() const { return true_positives + false_positives; }
  double misses() const { return positives - true_positives; }
  double flagged_share() const { return flagged() / (positives + negatives); }
  double precision() const { return flagged() > 0 ? true_positives / flagged() : 0; }
  double recall() const { return true_positives / positives; }
  double false_positive_rate() const { return false_positives / negatives; }
  double f1() const { return 2 * true_positives / (flagged() + positives); }
  double accuracy() const { return 1 - (false_positives + misses()) / (positives + negatives); }
};

/// Rows that were given about the same probability.
struct CalibrationBin {
  double rows = 0;
  double expected = 0;  ///< The sum of their probabilities.
  double observed = 0;  ///< How many came true.
};

class Ranking {
 public:
  /// The rows of one class. A margin is a score for the positive class, and is never NaN.
  struct Side {
    std::vector<float> margins;
    std::vector<double> counts = {};  ///< If margins stand for several rows, or have weights.
  };

  /// What the margins mean to a model.
  struct Scale {
    std::size_t positive;  ///< The class.
    /// The number that thresholds apply to. It never falls as the margin rises.
    std::function<double(float margin)> confidence;
    bool is_probability;
    double threshold;  ///< The one in use.
  };

  /// Neither side may be empty. Only `auc` and `average_precision` work without a scale.
  Ranking(Side negatives, Side positives, Scale scale = {});

  const Scale& scale() const { return scale_; }
  Ranking with_scale(Scale scale) const;

  /// The chance that a random positive outscores a random negative, with ties counting half.
  double auc() const;
  /// The mean, over the positives, of the precision at their scores.
  double average_precision() const;

  OperatingPoint at(double threshold) const;
  /// Visits each confidence that some row has, as a threshold, from the highest down.
  void for_each_threshold(const std::function<void(const OperatingPoint&)>& visit) const;
  /// At round thresholds that make a difference, and at the one in use. They rise.
  std::vector<OperatingPoint> threshold_table() const;
  /// Up to `count` bins of about as many rows each, by rising probability.
  std::vector<CalibrationBin> calibration(std::size_t count) const;

 private:
  /// The points have margins for their thresholds.
  template <class Visit>
  void for_each_margin(const Visit& visit) const;

  Side negatives_;
  Side positives_;
  Scale scale_;
  OperatingPoint none_;  // With no row flagged.
};

}  // namespace schuss
