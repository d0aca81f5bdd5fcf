// The little dense algebra that a fit needs. Matrices are stored by rows.
#pragma once

#include <numeric>
#include <span>
#include <vector>

namespace schuss::kinetics {

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// u' square v.
double form(std::span<const double> u, std::span<const double> square, std::span<const double> v);
/// square v.
std::vector<double> times(std::span<const double> square, std::span<const double> v);
/// s square s, for a symmetric s.
std::vector<double> sandwich(std::span<const double> s, std::span<const double> square);
/// to += weight * from.
void add_scaled(std::span<double> to, double weight, std::span<const double> from);
/// square += weight * v v'.
void add_outer(std::span<double> square, double weight, std::span<const double> v);

struct EigenPair {
  double value;
  std::vector<double> vector;
};

/// Of a symmetric matrix, by rising value.
std::vector<EigenPair> eigenpairs(std::span<const double> square);

/// The matrix with the same vectors, and each value changed to `function(pair)`.
template <class Function>
std::vector<double> recomposed(std::span<const EigenPair> pairs, const Function& function) {
  std::vector<double> square(pairs.size() * pairs.size());
  for (const EigenPair& pair : pairs) add_outer(square, function(pair), pair.vector);
  return square;
}

}  // namespace schuss::kinetics
