// One example's features against a table of weights stored as [feature][output].
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace schuss::kernels {

/// The features that one example has. No index may occur twice.
struct FeatureRow {
  const std::uint32_t* indices;  ///< Null means 0 .. count-1.
  const float* values;           ///< Null means that all are 1, and needs `indices`.
  std::size_t count;
  /// Null, or a Buffer of `count` values. add_scores may cache the gathered weights there, and
  /// add_outer then reuses them, so both must have the same table, unchanged in between.
  float* memo = nullptr;

  std::uint32_t index(std::size_t i) const {
    return indices != nullptr ? indices[i] : static_cast<std::uint32_t>(i);
  }
};

/// Moves x towards zero by `pull`, and stops there.
template <class T>
T soft_threshold(T x, T pull) {
  return x - std::min(std::max(x, -pull), pull);
}

/// How stored values become weights: scale * soft_threshold(v, threshold).
struct Reading {
  float scale = 1;
  float threshold = 0;
};

/// scores[k] += sum over features j of x[j] * weight[j][k], for k below `width`.
void add_scores(const FeatureRow& x, const float* table, std::size_t width, Reading reading,
                float* scores);

/// Row r has the entries from starts[r] to starts[r + 1].
struct SparseRows {
  const std::uint64_t* starts;
  const std::uint32_t* indices;
  const float* values;
  std::size_t count;
};

/// out[r] = x[r] . weights + bias. Rows may be short, so one call takes many.
void dot_sparse_rows(const SparseRows& x, const float* weights, float bias, float* out);

/// table[j][k] += step * x[j] * slopes[k], for each feature j and each k below `width`.
void add_outer(const FeatureRow& x, const float* slopes, std::size_t width, float step,
               float* table);

}  // namespace schuss::kernels
