#include "schuss/optim/muon.h"

#include <Eigen/Dense>
#include <cmath>

#include "support/testing.h"

namespace schuss {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct NoObjective final : Objective {
  const Layout& layout() const override { return tensors; }
  double add_gradient(std::span<const float> /*weights*/, const Batch& /*batch*/, float /*scale*/,
                      std::span<float> /*target*/) override {
    return 0;
  }
  Layout tensors;
};

// What the Newton-Schulz steps come to, from a singular value decomposition.
Matrix orthogonalized(const Matrix& matrix) {
  const Eigen::JacobiSVD<Matrix> svd(matrix, Eigen::ComputeThinU | Eigen::ComputeThinV);
  Eigen::ArrayXd s = svd.singularValues().array();
  s /= std::pow(s.pow(8).sum(), 0.125);
  for (int step = 0; step < 3; ++step) s = 3.4445 * s - 4.775 * s.pow(3) + 2.0315 * s.pow(5);
  return svd.matrixU() * s.matrix().asDiagonal() * svd.matrixV().transpose();
}

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Muon);

TEST_P(Muon, MovesAMatrixAlongItsOrthogonalizedMomentumAndABiasAsAdamDoes) {
  constexpr double kMomentum = 0.8;
  constexpr double kRate = 0.1;
  ThreadPool pool(2);
  for (const auto& [rows, columns] : {std::pair{5, 23}, {19, 7}, {16, 16}, {1, 9}}) {
    NoObjective objective;
    Layout& layout = objective.tensors;
    layout.add({"weight", {std::size_t(rows), std::size_t(columns)}});
    const std::size_t bias = layout.add({"bias", {1}, Role::kBias});
    const std::unique_ptr<UpdateRule> muon = make_muon(layout, kMomentum, 0.95);
    Buffer<float> weights(layout.size());
    Matrix velocity = Matrix::Zero(rows, columns);
    Matrix expected = velocity;
    for (std::uint64_t step = 0; step < 3; ++step) {
      Buffer<float> gradient = random_floats(layout.size(), step);
      gradient[bias] = -7;
      const Matrix g =
          Eigen::Map<Eigen::MatrixXf>(gradient.data(), columns, rows).transpose().cast<double>();
      velocity = kMomentum * velocity + g;
      const Matrix direction = orthogonalized(g + kMomentum * velocity);
      expected -= 0.2 * kRate * std::sqrt(rows * columns) * direction.normalized();
      muon->apply({weights, gradient, kRate, step, {}, layout.pieces(), pool, objective, {}});
    }
    for (int i = 0; i < rows * columns; ++i) EXPECT_NEAR(weights[i], expected.data()[i], 1e-4);
    EXPECT_NEAR(weights[bias], 3 * kRate, 1e-4);
  }
}

TEST_P(Muon, TurnsANormalisedMatrixWhateverItsScaleAndLeavesItsBias) {
  constexpr double kRate = 0.02;
  ThreadPool pool(1);
  for (const float scale : {0.01F, 100.0F}) {
    NoObjective objective;
    Layout& layout = objective.tensors;
    layout.add({.name = "weight", .shape = {6, 16}, .pace = {.normalised = true}});
    const std::size_t bias = layout.add({"bias", {1}, Role::kBias, false, {.normalised = true}});
    Buffer<float> weights = random_floats(layout.size(), 1);
    Buffer<float> gradient = random_floats(layout.size(), 2);
    for (float& weight : weights) weight *= scale;
    const auto matrix = [](Buffer<float>& values) -> Matrix {
      return Eigen::Map<Eigen::MatrixXf>(values.data(), 16, 6).transpose().cast<double>();
    };
    const double norm = matrix(weights).norm();
    const Matrix moved =
        matrix(weights) - 5 * kRate * norm * orthogonalized(matrix(gradient)).normalized();
    const float first_bias = weights[bias];
    make_muon(layout, 0.6, 0.95)
        ->apply({weights, gradient, kRate, 0, {}, layout.pieces(), pool, objective, {}});
    EXPECT_LT((matrix(weights) / norm - moved.normalized()).norm(), 1e-4);
    EXPECT_EQ(weights[bias], first_bias);
    EXPECT_EQ(gradient[bias], 0);
  }
}

}  // namespace schuss
