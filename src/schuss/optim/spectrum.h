#pragma once

#include <Eigen/Core>

namespace schuss {

/// The eigendecomposition of a symmetric matrix. Eigen's solver is slow to compile, so only
/// spectrum.cpp includes it.
struct Spectrum {
  explicit Spectrum(const Eigen::MatrixXd& symmetric);

  /// The matrix with the same eigenvectors, and these eigenvalues.
  Eigen::MatrixXd with_values(const Eigen::VectorXd& others) const;

  Eigen::VectorXd values;   ///< Rising.
  Eigen::MatrixXd vectors;  ///< In columns.
};

}  // namespace schuss
