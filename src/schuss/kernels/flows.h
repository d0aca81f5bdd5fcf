// The inner loops of intrusion detection, apart from its matrix products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "schuss/kernels/rows.h"

namespace schuss::kernels {

/// Each within +-limit, and `missing` in place of NaN.
void narrow_to_floats(std::span<const double> x, float limit, float missing, float* out);

/// With t = sign(x) log(1 + |x|): out[r][c] = (t[r][c] - centre[c]) * scale[c], within +-limit.
void log_scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                       float limit, float* out);

/// With d = numbers - origins, a flow's outputs are
///
///     constants + sum_j (linear[j] d_j + quadratic[j] d_j^2) + sum_i linear[hot_i].
///
/// In place of their terms in d, the last `hinges` numbers add max(0, linear[j] + quadratic[j]
/// x_j)^2. If some are `ignored`, those come after all others, and add nothing.
struct Polynomials {
  std::size_t outputs;
  const float* origins;
  const float* constants;
  const float* linear;     ///< [feature][output], where the numbers are the first features.
  const float* quadratic;  ///< [number][output], or null.
  std::size_t hinges = 0;
  std::size_t ignored = 0;
};

inline constexpr std::size_t kFlowsInGroup = 4;

/// `numbers` is [flow][number], `hot` [flow][category] and `out` [flow][output], each for a whole
/// number of groups. A number costs nothing where a group has only its origin.
void apply_polynomials(const Polynomials& polynomials, Extent extent, const float* numbers,
                       const std::uint32_t* hot, std::size_t categories, float* out);

/// For each column: the log of the sum of its exponentials, and the first row that has its largest
/// value.
void log_sum_exp_columns(Extent extent, const float* x, float* log_sums, float* best_rows);

/// A function that is 0 before its first knot and linear between knots. At a distance d past the
/// last, it has risen by log(1 + d / tail).
struct Ramp {
  std::span<const float> places;  ///< Rising.
  const float* values;
  float tail;
};

void apply_ramp(const Ramp& ramp, const float* x, std::size_t count, float* out);

/// out = y + log(1 + exp(x + shift))
void add_soft_plus(const float* x, float shift, const float* y, std::size_t count, float* out);

/// out[r] -= x[r] * totals[r] / max(sum of x[r], 1)
void subtract_shares(Extent extent, const float* x, const float* totals, float* out);

}  // namespace schuss::kernels
