// What the recent samples say of the maximum of the likelihood, and how surely.
#pragma once

#include <deque>

#include "schuss/kinetics/paths/chains.h"

namespace schuss::kinetics {

/// A parameter takes part in a direction if its squared coordinate there is above this.
inline constexpr double kLeastShareInDirection = 0.02;

/// A direction with less information than this has a standard error above a factor of e.
inline constexpr double kWeakInformation = 1;

/// v' square v.
inline double quadratic_form(const MatrixXd& square, const VectorXd& v) {
  return v.dot(square * v);
}

/// Everything is in the logarithms of the fitted parameters.
struct Estimate {
  /// Infinite for a parameter whose information cannot be told from none.
  VectorXd standard_errors;
  MatrixXd information;
  VectorXd fisher;  ///< The diagonal of Sample::fisher.

  /// Projects onto the directions in which the data say next to nothing. They are left out of the
  /// rest.
  MatrixXd flat;
  MatrixXd covariance;
  VectorXd maximum;             ///< By a Newton step from the mean of the weights.
  VectorXd monte_carlo_errors;  ///< Of `maximum`.

  /// The largest relative Monte Carlo error of the information in any direction. It is infinite
  /// while some direction is neither surely flat nor surely curved.
  double information_error = 0;
  /// The most information that a flat direction could have, given the noise.
  double overlooked = 0;
  /// The steepest slope that a flat direction surely has, given the noise.
  double flat_slope = 0;
  double flat_noise = 0;  ///< The largest Monte Carlo error of such a slope.
};

/// The recent samples, each with the share that its weights have in the trainer's moving average.
class Evidence {
 public:
  explicit Evidence(double decay) : decay_(decay) {}

  void add(const VectorXd& weights, const Sample& sample);
  std::size_t updates() const { return updates_; }
  /// There must be a sample.
  Estimate estimate() const;

  /// `size` is the number of weights.
  void transfer(Archive& archive, Index size);

 private:
  struct Entry {
    VectorXd weights;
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
