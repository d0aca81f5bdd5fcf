// Derivatives of the log-density of a whole path, in the logarithms w of the parameters.
//
// While the state stands still, let a reaction have n firings and E = hazard * time expected ones,
// and let a = grad h / h and b = hess h / h. It adds
//
//     (n - E) a  to the score,   n a a' - (n - E) b  to the information,   (n + E)/2 a a'  to F.
//
// F is the Fisher information, in a form that makes F^-1 score close to a step of EM.
#pragma once

#include <span>
#include <vector>

#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class Scorer {
 public:
  /// Matrices are square, in the fitted parameters.
  struct Sums {
    MatrixXd information;
    MatrixXd fisher;
    VectorXd firings;   ///< For each reaction.
    VectorXd expected;  ///< For each reaction.
    double log_density = 0;
  };

  Scorer(const Problem& problem, Walker& walker);

  /// Sets the walker's parameters too.
  void set_parameters(std::span<const double> values);
  Sums zero_sums() const;

  /// Returns the path's score, valid until the next call, and adds the rest to `sums`.
  const VectorXd& score(const Stretch& stretch, const Path& path, Sums& sums);

 private:
  struct Law {
    std::vector<Index> parameters;        ///< Places among the fitted ones.
    std::vector<Expression> derivatives;  ///< The first ones, then the square of second ones.
    StateMemo memo;                       ///< Of a and b.
  };

  void hold(double time, std::size_t fired, Sums& sums);
  void add(std::size_t reaction, double firings, double expected, Sums& sums);

  const Problem& problem_;
  Walker& walker_;
  std::vector<Law> laws_;
  std::vector<std::size_t> varying_;  ///< The reactions whose a and b depend on the state.
  std::vector<double> values_;
  VectorXd score_;
  std::vector<double> firings_;
  std::vector<double> expected_;
};

}  // namespace schuss::kinetics
