// Finds where the target bends or jumps along one numeric column.
//
// A piecewise-linear bin is the feature clamp((z - low) / (high - low), 0, 1). With a few of them a
// linear model can fit any piecewise-linear curve, and a network need not spend its first layer on
// finding thresholds. They may overlap. They are chosen greedily, as in orthogonal least squares,
// and only on evidence: a column that is noise, or that acts linearly, gets none.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "schuss/preprocess/feature_encoder.h"

namespace schuss {

struct Bin {
  float low;
  float high;
  float mean = 0;  ///< Over the training rows.

  // Clamping to constants would compile to branches, which mispredict.
  float operator()(float z) const {
    return (std::min(std::max(z, low), high) - low) / (high - low);
  }
};

/// What bins are fitted to: the targets, or an indicator for each class.
class Responses {
 public:
  Responses(const TrainingRows& training, std::span<const RowIndex> rows);

  /// 0 for clustering.
  std::size_t size() const { return totals_.size(); }
  /// Adds a row's responses to `sums`.
  void add(RowIndex row, double* sums) const {
    if (answers_.classes.empty()) {
      for (std::size_t t = 0; t < totals_.size(); ++t) sums[t] += answers_.target(row, t);
    } else {
      sums[answers_.classes[row] % kMostResponses] += 1;
    }
  }
  const std::vector<double>& totals() const { return totals_; }
  const std::vector<double>& variances() const { return variances_; }

 private:
  static constexpr std::size_t kMostResponses = 16;  ///< Further classes share these.

  const Examples& answers_;
  std::vector<double> totals_;
  std::vector<double> variances_;
};

/// The rows of `responses` have the value `usual`, except that `places` have `values`, which are
/// NaN where missing. Gives at most `most` bins, in rising order.
std::vector<Bin> find_bins(std::size_t rows, float usual, std::span<const RowIndex> places,
                           std::span<const float> values, const Responses& responses,
                           std::size_t most);

}  // namespace schuss
