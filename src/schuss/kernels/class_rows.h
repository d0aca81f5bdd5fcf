// One example's features against a table in which each feature has weights for only some classes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "schuss/kernels/feature_rows.h"

namespace schuss::kernels {

/// Compressed rows, one for each feature. A row with a weight for every class lists none of them.
struct ClassRows {
  struct Start {
    std::uint32_t weight;
    std::uint32_t place;  ///< In `classes`.
  };

  const Start* starts;  ///< There is one more than there are features.
  const std::uint32_t* classes;
  std::size_t width;  ///< The number of classes.
};

/// scores[k] += x[j] * weight[j][k], for each feature j and each of its classes k. `x` needs
/// indices and values. So does the next.
void add_class_scores(const FeatureRow& x, const ClassRows& rows, const float* table,
                      Reading reading, float* scores);

/// weight[j][k] += step * x[j] * slopes[k], for the same.
void add_class_outer(const FeatureRow& x, const ClassRows& rows, const float* slopes, float step,
                     float* table);

}  // namespace schuss::kernels
