// Losses and calibration over a score for each of many classes.
#pragma once

#include <cstddef>

namespace schuss::kernels {

/// slope * x + bend * max(x - knee, 0)
struct BentLine {
  float slope;
  float knee;
  float bend;
};

/// x[i] = line(x[i]) + shifts[i]
void bend_and_shift(BentLine line, const float* shifts, float* x, std::size_t count);

/// Replaces margins with `factor` times the slopes of max(1 + x, 0)^2 / 2, and returns its sum.
float differentiate_squared_hinge(float* x, std::size_t count, float factor);

/// log(sum(exp(x)))
float log_sum_exp(const float* x, std::size_t count);
/// sum(log(1 + exp(x)))
float sum_of_softplus(const float* x, std::size_t count);

}  // namespace schuss::kernels
