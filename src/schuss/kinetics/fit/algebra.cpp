#include "schuss/kinetics/fit/algebra.h"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace schuss::kinetics {
namespace {

// For symmetric matrices the order of storage does not matter.
Eigen::Map<const Eigen::MatrixXd> as_matrix(std::span<const double> square) {
  const auto size = std::lround(std::sqrt(square.size()));
  return {square.data(), size, size};
}

}  // namespace

double form(std::span<const double> u, std::span<const double> square, std::span<const double> v) {
  return dot(u, times(square, v));
}

std::vector<double> times(std::span<const double> square, std::span<const double> v) {
  std::vector<double> product(v.size());
  for (std::size_t i = 0; i < v.size(); ++i) product[i] = dot(v, square.subspan(i * v.size()));
  return product;
}

std::vector<double> sandwich(std::span<const double> s, std::span<const double> square) {
  const std::size_t size = as_matrix(s).rows();
  std::vector<double> product;
  for (std::size_t i = 0; i < size; ++i) {
    const std::vector<double> row = times(s, times(square, s.subspan(i * size, size)));
    product.insert(product.end(), row.begin(), row.end());
  }
  return product;
}

void add_scaled(std::span<double> to, double weight, std::span<const double> from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += weight * from[i];
}

void add_outer(std::span<double> square, double weight, std::span<const double> v) {
  for (std::size_t i = 0; i < v.size(); ++i) {
    add_scaled(square.subspan(i * v.size(), v.size()), weight * v[i], v);
  }
}

std::vector<EigenPair> eigenpairs(std::span<const double> square) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(as_matrix(square));
  std::vector<EigenPair> pairs;
  for (Eigen::Index i = 0; i < solver.eigenvalues().size(); ++i) {
    const auto vector = solver.eigenvectors().col(i);
    pairs.push_back({solver.eigenvalues()[i], {vector.begin(), vector.end()}});
  }
  return pairs;
}

}  // namespace schuss::kinetics
