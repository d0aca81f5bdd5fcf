// Weighted differences from a reference, from which a score is attributed to its inputs.
#pragma once

#include <cstddef>

namespace schuss::kernels {

/// out = weights * (x - centre), and the same with the difference squared.
void weigh_differences(const float* x, const float* centre, const float* weights, std::size_t count,
                       float* out);
void weigh_squared_differences(const float* x, const float* centre, const float* weights,
                               std::size_t count, float* out);

/// The sum of weights * (x - centre).
float sum_weighed_differences(const float* x, const float* centre, const float* weights,
                              std::size_t count);

/// out = weights * (relu(x) - relu(centre)) / (x - centre), or 0 where the two are equal.
void weigh_relu_secants(const float* x, const float* centre, const float* weights,
                        std::size_t count, float* out);

}  // namespace schuss::kernels
