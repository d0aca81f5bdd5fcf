#include "schuss/kinetics/paths/controls.h"

namespace schuss::kinetics {

Controls::Controls(Index count, Index parameters)
    : recent_{VectorXd::Zero(count), MatrixXd::Zero(count, parameters),
              MatrixXd::Zero(count, parameters)},
      squares_(MatrixXd::Zero(count, count)),
      products_(recent_.products),
      multiples_(recent_.products) {}

void Controls::add(const Imbalance& imbalance, const VectorXd& score) {
  recent_.controls += imbalance.controls;
  recent_.drifts += imbalance.drifts;
  recent_.products.noalias() += imbalance.controls * score.transpose();
  squares_.noalias() += imbalance.controls * imbalance.controls.transpose();
  variation_ += score.squaredNorm();
}

void Controls::correct(VectorXd& mean_score, MatrixXd& information, std::size_t count) {
  constexpr double kSurePaths = 200;
  constexpr double kMemory = 0.8;
  const auto paths = static_cast<double>(count);
  // By how much these paths' covariance of the controls and the score exceeds the true one.
  MatrixXd excess = recent_.drifts + recent_.products;
  excess.noalias() -= recent_.controls * mean_score.transpose();
  const MatrixXd half = excess.transpose().lazyProduct(multiples_) / 2;
  information += half + half.transpose();

  const VectorXd plain = mean_score;
  mean_score -= multiples_.transpose().lazyProduct(recent_.controls) / paths;
  // The regression measures scores from the corrected mean, which is far nearer the true one.
  products_ += recent_.products;
  products_.noalias() -= recent_.controls * mean_score.transpose();
  variation_ -= paths * mean_score.dot(2 * plain - mean_score);
  recent_.controls.setZero();
  recent_.drifts.setZero();
  recent_.products.setZero();

  if ((paths_ += paths) < 10 + 5 * static_cast<double>(squares_.rows())) return;
  refit();
  const double explained = multiples_.cwiseProduct(products_).sum();
  if (paths_ >= kSurePaths && !(explained > variation_ / 2)) *this = {};
  squares_ *= kMemory;
  products_ *= kMemory;
  variation_ *= kMemory;
  paths_ *= kMemory;
}

// Ridge regression, by Gauss-Seidel iteration from the last solution. The ridge keeps a control
// that has hardly varied yet from getting a huge multiple.
void Controls::refit() {
  constexpr double kRidge = 0.02;
  for (Index p = 0; p < multiples_.cols(); ++p) {
    for (int round = 0; round < 10; ++round) {
      for (Index i = 0; i < multiples_.rows(); ++i) {
        const double residual = products_(i, p) - squares_.col(i).dot(multiples_.col(p));
        multiples_(i, p) += (residual - kRidge * multiples_(i, p)) / (squares_(i, i) + kRidge);
      }
    }
  }
}

void Controls::transfer(Archive& archive) {
  archive(squares_, products_, multiples_, variation_, paths_);
}

}  // namespace schuss::kinetics
