// What lies between a regression's scores and its targets, for every family of models: the units of
// the scores, the offset, the link and the loss.
//
// A row's loss is the sum, over its targets, of the target's own loss and of a pinball loss for
// each quantile. Under the squared loss, a pinball loss counts twice the target's deviation, and
// under the absolute loss twice, so that all scores learn at one rate. Quantiles are learnt apart
// and sorted when they are predicted, which can only lower their loss (Chernozhukov and others,
// 2010).
#pragma once

#include <span>
#include <vector>

#include "schuss/models/family.h"

namespace schuss {

class RegressionHead {
 public:
  enum class Units {
    kNatural,   ///< Those of the textbook, as a linear model has them.
    kStandard,  ///< A guess scores 0 and loses about 1/2, so that one recipe suits all targets.
  };

  RegressionHead(const Problem& problem, Units units);

  const Regression& regression() const { return regression_; }
  std::size_t scores() const { return outputs_.size(); }
  /// A score s stands for centre + scale * s + offset, in natural units.
  double centre(std::size_t k) const { return outputs_[k].centre; }
  double scale(std::size_t k) const { return outputs_[k].scale; }
  /// The loss's usual slope and curvature in natural units, as geometric means over the targets.
  double usual_slope() const { return usual_slope_; }
  double usual_curvature() const { return usual_curvature_; }
  bool is_smooth() const {
    return regression_.loss.kind != TargetLoss::kAbsolute && regression_.quantiles.empty();
  }

  /// The k-th score that would predict a row's target exactly, were there no link.
  float aim(std::size_t k, const Examples& examples, RowIndex row) const {
    const Output& output = outputs_[k];
    const double origin = output.centre + examples.offset(row);
    return static_cast<float>((examples.target(row, output.target) - origin) / output.scale);
  }

  /// The part of a row's loss that its k-th score has.
  LossPoint<double> at(std::size_t k, float score, const Examples& examples, RowIndex row) const {
    const Output& output = outputs_[k];
    const TargetLoss& loss = regression_.loss;
    if (loss.has_log_link()) {
      const double logarithm = output.centre + examples.offset(row) + output.scale * score;
      const auto [value, slope, curvature] =
          loss.at(logarithm, examples.target(row, output.target));
      const double factor = output.weight * output.scale;
      return {output.weight * value, factor * slope, factor * output.scale * curvature};
    }
    const float error = score - aim(k, examples, row);
    if (output.level == 0) return loss.at(error, 0);
    const LossPoint<double> point = pinball_loss(error, 0, output.level);
    return {output.weight * point.value, output.weight * point.slope, 0};
  }

  /// Returns a row's loss, and replaces its scores with `factor` times the gradient.
  double differentiate(std::span<float> scores, const Examples& examples, RowIndex row,
                       float factor = 1) const {
    double total = 0;
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const LossPoint<double> point = at(k, scores[k], examples, row);
      total += point.value;
      scores[k] = static_cast<float>(factor * point.slope);
    }
    return total;
  }

  /// The constant scores that suit these rows best.
  void guess(std::span<float> scores, const Examples& examples,
             std::span<const RowIndex> rows) const;

  /// Replaces these rows' scores, as [row][score], with their predictions.
  void predict(std::span<float> scores, const Examples& examples,
               std::span<const RowIndex> rows) const;

  /// A row's loss in natural units.
  double loss_of_predictions(std::span<const float> predictions, const Examples& examples,
                             RowIndex row) const;

 private:
  struct Output {
    std::size_t target;
    double level;  // Of a quantile. 0 for the target's own prediction.
    double centre;
    double scale;
    double weight;  // Of the loss, if it is a pinball loss or has a log link.
  };

  double pinball_weight(std::size_t target) const;

  Regression regression_;
  std::vector<Output> outputs_;
  double usual_slope_ = 1;
  double usual_curvature_ = 1;
};

}  // namespace schuss
