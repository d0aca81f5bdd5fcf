// Winograd's filtering for layers of few channels, which would fill vectors badly. Here each lane
// holds a tile, of 8 by 8 pixels, so 64 products give 4x4 outputs of a 5x5 filter in place of 400,
// or 6x6 outputs of a 3x3 filter in place of 324. See winograd.h for the method.
//
// A 2 by 2 max-pooling may follow within the same kernel, which then never stores the larger image.
#pragma once

#include <cstddef>
#include <vector>

#include "schuss/kernels/windows.h"

namespace schuss::kernels {

/// It is tied to the instruction set that was in use when it was made. Images are
/// [image][y][x][channel], and weights and their gradient are [output][y][x][input].
struct NarrowWinograd {
  static constexpr std::size_t kSide = 8;
  static constexpr std::size_t kPoints = kSide * kSide;

  /// Where tiles lie in the layer's input, or in its output. Unless they fit the images exactly,
  /// they lie on copies with a border of zeros.
  struct Canvas {
    std::size_t channels;
    std::size_t height;  ///< Of an image, as is the next.
    std::size_t width;
    std::size_t pad;
    std::size_t line = 0;              ///< Floats in a row of the canvas.
    std::size_t floats = 0;            ///< For one image.
    std::vector<std::size_t> corners;  ///< Of the tiles of `images` images.

    std::size_t image_floats() const { return channels * height * width; }
    bool is_copy() const { return floats != image_floats(); }
  };

  static bool applies(const Window& window, std::size_t outputs);
  NarrowWinograd(const Window& window, std::size_t outputs, bool with_pooling);

  std::size_t size;  ///< Of a filter.
  bool pools;
  Canvas x;
  Canvas y;
  std::size_t tiles;         ///< In an image.
  std::size_t run_tiles;     ///< Tiles that are transformed together.
  std::size_t images;        ///< How many lie on a canvas together.
  std::size_t point_floats;  ///< For the filters at one point, or for their gradients.
  std::size_t tile_inputs;   ///< Input channels whose filter gradients share a vector.

  std::size_t filter_floats() const { return kPoints * point_floats; }
  /// For each image, the argmax of each pooling window, which the gradient needs.
  std::size_t winner_floats() const { return tiles * y.channels; }
  std::size_t scratch_floats() const;
};

/// Writes `plan.filter_floats()` floats.
void transform_filters(const NarrowWinograd& plan, const float* weights, float* filters);

struct NarrowOperands {
  std::size_t images;
  const float* filters;
  const float* x;
  float* winners;  ///< Null, unless it pools in training.
  float* scratch;
};

void convolve(const NarrowWinograd& plan, const NarrowOperands& operands, const float* bias,
              float* y);

/// Adds to the weights' gradient, and writes `dx` if that is not null.
void convolve_backward(const NarrowWinograd& plan, const NarrowOperands& operands, const float* dy,
                       float* dx, float* gradient);

}  // namespace schuss::kernels
