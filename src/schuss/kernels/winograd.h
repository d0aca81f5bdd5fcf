// Winograd's minimal filtering along x (Lavin and Gray 2016), at the points 0, 1, -1, 2, -2 and
// infinity. Six products give 4 neighbouring outputs of a filter 3 wide in place of twelve, or 2
// outputs of one 5 wide in place of ten:
//
//     outputs = A [(G filter) * (B inputs)]
//
// Nesting it along y too would save more products, but costs more in transforms and in rounding.
#pragma once

#include <cstddef>

#include "schuss/kernels/windows.h"

namespace schuss::kernels::winograd {

inline constexpr std::size_t kPoints = 6;
/// A bias added to the products of this point reaches every output once.
inline constexpr std::size_t kBiasPoint = 1;

/// Outputs in a tile, for a window of 3 to 5 with stride 1.
inline std::size_t tile_width(const Window& window) { return kPoints + 1 - window.size; }
inline std::size_t tile_count(const Window& window) {
  return (window.out_width() + tile_width(window) - 1) / tile_width(window);
}

/// One point's row of G, from weights[filter row][x][channel] to out[filter row][channel].
void transform_weights(const Window& window, std::size_t point, std::size_t filter_rows,
                       const float* weights, float* out);

/// B, in the manner of `unfold`: strips[point][tile][row][channel], with points `point_stride`
/// apart.
void transform_input(const Window& window, std::size_t first_row, std::size_t rows,
                     const float* image, float* strips, std::size_t point_stride);

/// A, from products[point][row][tile][channel] to out[row][x][channel].
void transform_output(const Window& window, std::size_t rows, std::size_t channels,
                      const float* products, std::size_t point_stride, float* out);

}  // namespace schuss::kernels::winograd
