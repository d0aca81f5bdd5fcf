// The inner loops of intrusion detection, apart from its matrix products.
#pragma once

#include <cstddef>
#include <cstdint>

#include "schuss/kernels/columns.h"

namespace schuss::kernels {

/// With t = sign(x) log(1 + |x|): out[r][c] = (t[r][c] - centre[c]) * scale[c], within +-limit.
void log_scale_columns(Extent extent, const float* x, const float* centre, const float* scale,
                       float limit, float* out);

/// out[r] = bias + the sum of table[picks[r][i]] over i below `count`. All rows are
/// `extent.columns` long.
void sum_picked_rows(Extent extent, const float* bias, const float* table,
                     const std::uint32_t* picks, std::size_t count, float* out);

/// For each column: the log of the sum of its exponentials, and the first row that has its largest
/// value.
void log_sum_exp_columns(Extent extent, const float* x, float* log_sums, float* best_rows);

/// The first place that holds the least of `count` values, none of which is NaN.
std::size_t place_of_least(const float* x, std::size_t count);

}  // namespace schuss::kernels
