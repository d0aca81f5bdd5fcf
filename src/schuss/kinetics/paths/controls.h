// Control variates for the mean and the variance of one stretch's score.
//
// Where reactions cancel, as births and deaths do, nearly all the noise of the score is in how many
// of them a path has. The controls of Probes follow that number closely, and have a mean of
// exactly 0. So a fitted multiple of them can be taken from the score, which leaves the mean and
// little noise. Their covariance with the score is known from the drifts, so the same multiples
// serve for the score's variance, of which the information is a small remainder.
#pragma once

#include "schuss/kinetics/paths/archive.h"
#include "schuss/kinetics/paths/probes.h"

namespace schuss::kinetics {

class Controls {
 public:
  Controls() = default;
  Controls(Index count, Index parameters);

  /// Controls cost time, so they give up if they explain little.
  bool active() const { return squares_.size() > 0; }

  /// Takes one path.
  void add(const Imbalance& imbalance, const VectorXd& score);

  /// Corrects the mean score of the `count` paths since the last call, and the sum of their
  /// information. The multiples come from the paths before those, so the correction has no bias.
  void correct(VectorXd& mean_score, MatrixXd& information, std::size_t count);

  /// Just after a correction.
  void transfer(Archive& archive);

 private:
  void refit();

  // Matrices have a row for each control and, but for squares_, a column for each parameter.
  struct {
    VectorXd controls;
    MatrixXd drifts;
    MatrixXd products;  ///< Of the control and the score.
  } recent_;            ///< Sums since the last correction.
  MatrixXd squares_;    ///< These sums fade with each correction.
  MatrixXd products_;
  MatrixXd multiples_;
  double variation_ = 0;  ///< Of the scores.
  double paths_ = 0;
};

}  // namespace schuss::kinetics
