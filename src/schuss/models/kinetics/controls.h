// Control variates for the mean score of one stretch.
//
// Where reactions cancel, as births and deaths do, nearly all the noise of the score is in how many
// of them a path has. JumpMoves::imbalances follows that number closely, and has a mean of exactly
// 0. So a fitted multiple of it can be taken from the score, which leaves the mean and little
// noise.
#pragma once

#include <span>
#include <vector>

namespace schuss::kinetics {

class Controls {
 public:
  Controls() = default;
  Controls(std::size_t count, std::size_t parameters);

  /// Controls cost time, so they give up if they explain little.
  bool active() const { return count_ > 0; }

  /// Takes one path's controls, and its score less the mean of those before.
  void add(std::span<const double> controls, std::span<const double> offset);

  /// Corrects the mean score of the paths since the last call. The multiples come from the paths
  /// before those, so the correction has no bias.
  void correct(std::span<double> mean_score, std::size_t paths);

 private:
  void refit();

  std::size_t count_ = 0;
  std::vector<double> sums_;       ///< Since the last correction.
  std::vector<double> squares_;    ///< [control][control]. These sums fade with each correction.
  std::vector<double> products_;   ///< [parameter][control]
  std::vector<double> multiples_;  ///< [parameter][control]
  double variation_ = 0;           ///< Of the scores.
  double paths_ = 0;
};

}  // namespace schuss::kinetics
