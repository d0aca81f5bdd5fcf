// One example's features against a table of weights stored as [feature][output].
#pragma once

#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

/// The features that one example has. No index may occur twice.
struct FeatureRow {
  const std::uint32_t* indices;  ///< Null means 0 .. count-1.
  const float* values;           ///< Null means that all are 1, and needs `indices`.
  std::size_t count;
  /// Null, or a Buffer of `count` values. add_scores may leave what it gathers there, and add_outer
  /// then starts from that, so both must have the same table, unchanged in between.
  float* memo = nullptr;
};

/// How stored values become weights: scale * (v - clamp(v, -threshold, threshold)).
struct Reading {
  float scale = 1;
  float threshold = 0;
};

/// scores[k] += sum over features j of x[j] * weight[j][k], for k below `width`.
void add_scores(const FeatureRow& x, const float* table, std::size_t width, Reading reading,
                float* scores);

/// table[j][k] += step * x[j] * slopes[k], for each feature j and each k below `width`.
void add_outer(const FeatureRow& x, const float* slopes, std::size_t width, float step,
               float* table);

/// Where the least of `count` values first occurs.
std::size_t index_of_least(const float* x, std::size_t count);

}  // namespace schuss::kernels
