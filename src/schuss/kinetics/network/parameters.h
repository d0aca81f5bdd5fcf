// The parameters of a fit. Each is fitted as a weight without bounds: its logarithm or, for a
// probability, its logit. Probabilities are those of binomial distributions, and reporting rates
// such as rho in poisson(rho*I) if they start below 1.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

class Parameters {
 public:
  /// `network` must outlive this.
  Parameters(const Network& network, std::vector<std::size_t> slots);

  const Network& network() const { return network_; }
  const std::vector<std::size_t>& slots() const { return slots_; }
  Index size() const { return std::ssize(slots_); }
  const std::string& name(Index i) const { return network_.names[slots_[i]]; }

  /// Whether it is a probability only because it starts below 1, as a reporting rate may be.
  bool is_bounded_by_start(Index i) const { return is_bounded_by_start_[i]; }
  /// Whether it is a probability, and above 0.92.
  bool is_near_one(Index i, double weight) const { return is_probability_[i] && weight > 2.5; }

  /// The weights of the network's own values. Throws Error if one is out of its range.
  VectorXd given() const;
  double value(Index i, double weight) const;
  /// The derivative of that.
  double slope(Index i, double weight) const;
  /// Those of all slots.
  std::vector<double> values_at(const VectorXd& weights) const;
  /// The formula for slots that hold weights, with numbers in place of the other parameters.
  Expression of_weights(const Expression& formula) const;
  /// Of such a formula.
  double evaluate(const Expression& formula, const VectorXd& weights) const;
  VectorXd gradient(const Expression& formula, const VectorXd& weights) const;

  /// What a fit reports: the parameters, and then the network's constant formulas of them.
  std::vector<Output> results() const;

 private:
  const Network& network_;
  std::vector<std::size_t> slots_;
  std::vector<bool> is_probability_;
  std::vector<bool> is_bounded_by_start_;
};

}  // namespace schuss::kinetics
