// Coordinates for the weights near a peak of the likelihood, in which it is close to a round bowl.
//
// Ridges often bend. Where the data fix beta - gamma, for one, the ridge is a curve in the
// logarithms. So each axis is shifted by a quadratic in the coordinates of the longest ones after
// it.
#pragma once

#include <vector>

#include "schuss/kinetics/network/parameters.h"
#include "schuss/kinetics/paths/archive.h"

namespace schuss::kinetics {

class Frame {
 public:
  /// Straight axes of length 1.
  explicit Frame(Index size);

  Index size() const { return centre.size(); }
  /// The axes from this one on are those along which ridges may bend.
  Index first_long() const { return std::max<Index>(size() - 3, 0); }

  VectorXd weights_at(const VectorXd& x) const;
  VectorXd coordinates_of(const VectorXd& weights) const;
  /// The derivatives of the weights by the coordinates, and its inverse.
  MatrixXd jacobian(const VectorXd& x) const;
  MatrixXd inverse_jacobian(const VectorXd& x) const;

  void shrink(double factor) {
    reshape(VectorXd::Zero(size()), factor * MatrixXd::Identity(size(), size()), HUGE_VAL);
  }
  /// Shifts an axis by x' `form` x more, as far as that is in the long axes after it.
  void bend(Index axis, const MatrixXd& form);
  /// Moves the centre to `x`, and takes new axes that span the same ellipsoid as the columns of
  /// `steps`, but are no longer than `longest` in the weights.
  void reshape(const VectorXd& x, const MatrixXd& steps, double longest);

  void transfer(Archive& archive);

  VectorXd centre;

 private:
  MatrixXd inverse_axes() const;

  MatrixXd axes_;  ///< Orthogonal columns, of rising length.
  std::vector<MatrixXd> bends_;
};

}  // namespace schuss::kinetics
