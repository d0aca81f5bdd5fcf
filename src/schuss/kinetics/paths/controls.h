// Control variates for the mean and the variance of one stretch's score.
//
// Where reactions cancel, as births and deaths do, nearly all the noise of the score is in how many
// of them a path has. The controls of Probes follow that number closely, and have a mean of
// exactly 0. So a fitted multiple of them can be taken from the score, which leaves the mean and
// little noise. Their covariance with the score is known from the drifts, so the same multiples
// serve for the score's variance, of which the information is a small remainder.
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/paths/probes.h"

namespace schuss::kinetics {

class Controls {
 public:
  Controls() = default;
  Controls(std::size_t count, std::size_t parameters);

  /// Controls cost time, so they give up if they explain little.
  bool active() const { return count_ > 0; }

  /// Takes one path.
  void add(const Imbalance& imbalance, std::span<const double> score);

  /// Corrects the mean score of the `count` paths since the last call, and the sum of their
  /// information. The multiples come from the paths before those, so the correction has no bias.
  void correct(std::span<double> mean_score, std::span<double> information, std::size_t count);

 private:
  void refit();
  std::span<double> row(std::span<double> matrix, std::size_t index) const {
    return matrix.subspan(index * count_, count_);
  }

  std::size_t count_ = 0;
  struct {
    std::vector<double> controls;
    std::vector<double> drifts;    ///< [parameter][control]
    std::vector<double> products;  ///< [parameter][control], of the score and the control.
  } recent_;                       ///< Sums since the last correction.
  std::vector<double> squares_;    ///< [control][control]. These sums fade with each correction.
  std::vector<double> products_;   ///< [parameter][control]
  std::vector<double> multiples_;  ///< [parameter][control]
  double variation_ = 0;           ///< Of the scores.
  double paths_ = 0;
};

}  // namespace schuss::kinetics
