#include "schuss/optim/spectrum.h"

#include <Eigen/Eigenvalues>

namespace schuss {

Spectrum::Spectrum(const Eigen::MatrixXd& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

Eigen::MatrixXd Spectrum::with_values(const Eigen::VectorXd& others) const {
  const Eigen::MatrixXd scaled = vectors * others.asDiagonal();
  return scaled.lazyProduct(vectors.transpose());
}

}  // namespace schuss
