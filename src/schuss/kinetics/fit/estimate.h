// What the recent samples say of the maximum of the likelihood, and how surely.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "schuss/kinetics/paths/chains.h"

namespace schuss::kinetics {

/// A parameter takes part in a direction if its squared coordinate there is above this.
inline constexpr double kLeastShareInDirection = 0.02;

/// A direction with less information than this has a standard error above a factor of e.
inline constexpr double kWeakInformation = 1;

/// Everything is in the logarithms of the fitted parameters.
struct Estimate {
  /// Infinite for a parameter whose information cannot be told from none.
  std::vector<double> standard_errors;
  std::vector<double> information;  ///< A square.
  std::vector<double> fisher;       ///< The diagonal of Sample::fisher.

  /// Orthonormal directions in which the data say next to nothing. They are left out of the rest.
  std::vector<std::vector<double>> flat;
  std::vector<double> covariance;          ///< A square.
  std::vector<double> maximum;             ///< By a Newton step from the mean of the weights.
  std::vector<double> monte_carlo_errors;  ///< Of `maximum`.

  /// The largest relative Monte Carlo error of the information in any direction. It is infinite
  /// while some direction is neither surely flat nor surely curved.
  double information_error = 0;
  /// The most information that a direction in `flat` could have, given the noise.
  double overlooked = 0;
  bool level = true;  ///< Whether the gradient is about 0 in the flat directions too.
};

/// Keeps samples with the same shares as the trainer's moving average gives their weights.
class Evidence {
 public:
  explicit Evidence(double decay) : decay_(decay) {}

  void add(std::span<const double> weights, const Sample& sample);
  std::size_t updates() const { return updates_; }
  /// There must be a sample.
  Estimate estimate() const;

 private:
  struct Entry {
    std::vector<double> weights;
    Sample sample;
    double share;
  };

  /// The Monte Carlo error of the average of `measure(Sample::Chain)`.
  template <class Measure>
  double error_of(const Measure& measure) const;

  double decay_;
  std::deque<Entry> entries_;
  std::size_t updates_ = 0;
};

}  // namespace schuss::kinetics
