// The log-likelihood near some weights, as a polynomial that is fitted to noisy values and scores.
//
// The score of one filter's paths is precise where counts are few, but its noise grows with the
// number of firings, until the filters' log-likelihoods tell more of the slope. Weighted least
// squares takes from each what it is worth, and gives the curvature too. There are terms of third
// and fourth degree along the frame's long axes.
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/fit/frame.h"

namespace schuss::kinetics {

/// What filters with one number of particles found at some weights. Each has a column.
struct Survey {
  double particles = 0;
  MatrixXd points;
  VectorXd values;
  MatrixXd scores;
  double value_variance = 0;
  MatrixXd score_variance;

  void transfer(Archive& archive);
};

/// It is in the coordinates of a frame.
class Surface {
 public:
  /// `scored` lists the weights whose scores are to be believed.
  Surface(std::span<const Survey> surveys, const Frame& frame, const std::vector<Index>& scored);

  double value(const VectorXd& x) const;
  VectorXd slope(const VectorXd& x) const;
  /// Minus the second derivatives.
  MatrixXd information(const VectorXd& x) const;

  /// The standard errors of those along a direction.
  double slope_error(const VectorXd& x, const VectorXd& direction) const;
  double information_error(const VectorXd& x, const VectorXd& direction) const;

 private:
  /// A product of up to four coordinates.
  using Monomial = std::vector<Index>;
  class Regression;

  /// Of each monomial: its value, or its derivative by one or two coordinates.
  VectorXd terms(const VectorXd& x, Index first = -1, Index second = -1) const;
  double error_of(const VectorXd& terms) const;

  std::vector<Monomial> monomials_;
  VectorXd coefficients_;
  MatrixXd covariance_;
};

}  // namespace schuss::kinetics
