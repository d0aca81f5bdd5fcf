#include "schuss/kinetics/fit/frame.h"

#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {

Frame::Frame(Index size)
    : centre(VectorXd::Zero(size)),
      axes_(MatrixXd::Identity(size, size)),
      bends_(size, MatrixXd::Zero(size, size)) {}

MatrixXd Frame::inverse_axes() const {
  return axes_.colwise().squaredNorm().cwiseInverse().asDiagonal() * axes_.transpose();
}

VectorXd Frame::weights_at(const VectorXd& x) const {
  VectorXd straight = x;
  for (Index i = 0; i < size(); ++i) straight[i] += x.dot(bends_[i] * x);
  return centre + axes_ * straight;
}

VectorXd Frame::coordinates_of(const VectorXd& weights) const {
  VectorXd x = inverse_axes() * (weights - centre);
  for (Index i = size(); i-- > 0;) x[i] -= x.dot(bends_[i] * x);
  return x;
}

MatrixXd Frame::jacobian(const VectorXd& x) const {
  MatrixXd result = axes_;
  for (Index i = 0; i < size(); ++i) result += 2 * axes_.col(i) * (bends_[i] * x).transpose();
  return result;
}

MatrixXd Frame::inverse_jacobian(const VectorXd& x) const {
  MatrixXd result = inverse_axes();
  for (Index i = size(); i-- > 0;) {
    const VectorXd slopes = 2 * bends_[i] * x;
    result.row(i) -= slopes.transpose().lazyProduct(result).eval();
  }
  return result;
}

void Frame::bend(Index axis, const MatrixXd& form) {
  const Index count = size() - std::max(axis + 1, first_long());
  bends_[axis].bottomRightCorner(count, count) += form.bottomRightCorner(count, count);
}

void Frame::reshape(const VectorXd& x, const MatrixXd& steps, double longest) {
  const Frame old = *this;
  const MatrixXd spanning = old.jacobian(x).lazyProduct(steps);
  const Spectrum cloud(spanning.lazyProduct(spanning.transpose()));
  centre = old.weights_at(x);
  axes_ = cloud.vectors * cloud.values.cwiseMax(1e-14).cwiseSqrt().cwiseMin(longest).asDiagonal();
  const MatrixXd to_old = old.inverse_jacobian(x).lazyProduct(axes_);
  const MatrixXd from_old = inverse_axes().lazyProduct(old.axes_);
  for (MatrixXd& each : bends_) each.setZero();
  for (Index j = 0; j < size(); ++j) {
    const MatrixXd half = old.bends_[j].lazyProduct(to_old);
    const MatrixXd form = to_old.transpose().lazyProduct(half);
    for (Index i = 0; i < size(); ++i) bend(i, from_old(i, j) * form);
  }
}

void Frame::transfer(Archive& archive) {
  archive(centre, axes_);
  for (MatrixXd& each : bends_) archive(each);
  archive.require(axes_.allFinite());
}

}  // namespace schuss::kinetics
