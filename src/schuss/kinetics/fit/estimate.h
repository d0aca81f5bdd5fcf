// What the recent samples say of the maximum of the likelihood, and how surely.
#pragma once

#include <deque>
#include <functional>

#include "schuss/kinetics/paths/chains.h"

namespace schuss::kinetics {

/// A parameter takes part in a direction if its squared coordinate there is above this.
inline constexpr double kLeastShareInDirection = 0.02;

/// A direction with less information than this has a standard error above a factor of e.
inline constexpr double kWeakInformation = 1;

/// Standard errors to either end of a 95% interval.
inline constexpr double kIntervalErrors = 1.96;

/// v' square v.
inline double quadratic_form(const MatrixXd& square, const VectorXd& v) {
  return v.dot(square * v);
}

/// Everything is in the weights of the fitted parameters.
struct Estimate {
  /// The Monte Carlo error of the score, or of the information, along a vector.
  using ErrorAlong = std::function<double(const VectorXd&)>;

  /// It knows nothing.
  explicit Estimate(Index size);
  /// From the score and the information at some weights near the maximum.
  Estimate(const VectorXd& weights, const VectorXd& score, const MatrixXd& observed,
           const ErrorAlong& score_error, const ErrorAlong& curvature_error);

  /// That of a function of the weights, given its derivatives.
  double standard_error_along(const VectorXd& slopes) const;
  void transfer(Archive& archive);

  /// Infinite for a parameter whose information cannot be told from none.
  VectorXd standard_errors;
  MatrixXd information;
  VectorXd fisher;  ///< The diagonal of Sample::fisher, or infinite if that is not known.

  /// Projects onto the directions in which the data say next to nothing. They are left out of the
  /// rest.
  MatrixXd flat;
  MatrixXd covariance;
  /// Of the flat directions, the covariance of those with some information, and the projection onto
  /// the others.
  MatrixXd weak_covariance;
  MatrixXd unknown;
  VectorXd maximum;             ///< By a Newton step.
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
