// The transforms of Winograd's minimal filtering (Lavin and Gray 2016), along both x and y.
//
// Filtering is the adjoint of multiplying two polynomials. A product of six coefficients follows
// from its values at six points, so with E for evaluating there and I for interpolating:
//
//     y = E'(E w * I' x)        dx = I (E w * E dy)        dw = E'(E dy * I' x)
//
// In two dimensions, 36 products give 4x4 outputs of a 3x3 filter in place of 144, or 2x2 outputs
// of a 5x5 filter in place of 100. Over channels, each `*` is a matrix product for each point.
#pragma once

#include <cstddef>

#include "schuss/kernels/multiply_blocked.h"

namespace schuss::kernels::winograd {

inline constexpr std::size_t kSide = 6;
inline constexpr std::size_t kPoints = kSide * kSide;

/// Square tiles over images stored as [image][y][x][channel], numbered as [image][down][across].
/// What a tile covers outside its image reads as zero, and is not written.
struct Tiling {
  std::size_t channels;
  std::size_t height;
  std::size_t width;
  std::size_t step;  ///< From a tile to the next.
  std::size_t pad = 0;
  std::size_t down = 1;
  std::size_t across = 1;
};

/// For each point, a matrix with a column for each channel, and a row for each of `count` tiles
/// from `first`.
struct Spectrum {
  Blocked matrix;  ///< Of the first point.
  std::size_t point_stride;
  std::size_t first;
  std::size_t count;

  Blocked operator[](std::size_t point) const {
    return {matrix.data + point * point_stride, matrix.height};
  }
};

/// E, of tiles whose side is their step, from 2 to 5.
void evaluate(const Tiling& tiling, const float* images, const Spectrum& to);
/// E'. It adds its result to `bias`, or to the images if that is null.
void evaluate_adjoint(const Tiling& tiling, const Spectrum& from, const float* bias, float* images);

/// I, of tiles whose side is kSide. It adds to the images.
void interpolate(const Tiling& tiling, const Spectrum& from, float* images);
/// I'.
void interpolate_adjoint(const Tiling& tiling, const float* images, const Spectrum& to);

}  // namespace schuss::kernels::winograd
