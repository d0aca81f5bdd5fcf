// Arithmetic on whole arrays. None of these touches memory past `count` values.
#pragma once

#include <cstddef>

namespace schuss::kernels {

/// y += a * x
void add_scaled(float a, const float* x, float* y, std::size_t count);
/// y += a * x, and then x = 0.
void drain(float a, float* x, float* y, std::size_t count);
/// y = a * x + b * y
void blend(float a, const float* x, float b, float* y, std::size_t count);
/// x *= a
inline void scale(float a, float* x, std::size_t count) { blend(a, x, 0, x, count); }
/// z = x + y
void add(const float* x, const float* y, float* z, std::size_t count);
/// z = x * y, value by value.
void multiply_each(const float* x, const float* y, float* z, std::size_t count);

float dot(const float* x, const float* y, std::size_t count);
std::size_t count_non_zero(const float* x, std::size_t count);

/// Turns scores into probabilities, and returns the log of the sum of the scores' exponentials.
float softmax(float* scores, std::size_t count);

}  // namespace schuss::kernels
