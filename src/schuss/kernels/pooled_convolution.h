// A convolution and the 2 by 2 max-pooling after it, as one step that never stores the larger
// image.
//
// The image is first rewritten as quads: for each of its values, the four that a weight meets there
// in the four places of a pooling window. Going forward, the four sums stay in registers until
// their maximum is known. Going back, only the winner has a gradient. Each lane picks its winner
// from the quad with one shuffle, which leaves a quarter of the multiply-adds.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/kernels/windows.h"

namespace schuss::kernels {

struct PooledConvolution {
  /// The weight gradient is summed for this many taps at a time.
  static constexpr std::size_t kTapTile = 9;

  PooledConvolution(const Window& slide, std::size_t channels);

  Window window;
  std::size_t outputs;
  std::size_t taps;    ///< Weights of one filter.
  std::size_t pitch;   ///< Filters and their gradients are [tap][output], in rows of this length.
  std::size_t height;  ///< Of the pooled image, as is the next.
  std::size_t width;
  std::size_t line;       ///< Values in a row of the padded input.
  std::size_t band_rows;  ///< Pooled rows whose quads are made together.
  std::size_t band_floats;
  std::size_t scratch_floats;
  std::vector<std::int32_t> pixel_offsets;  ///< Among the quads, for a band.
  std::vector<std::int32_t> tap_offsets;    ///< From a pixel's, filled up to whole tiles.

  std::size_t filter_floats() const { return tap_offsets.size() * pitch; }
};

/// `chosen`, if not null, gets each winner: the first, among equals. The image must lie in a
/// Buffer.
void convolve_and_pool(const PooledConvolution& plan, const float* filters, const float* bias,
                       const float* image, float* pooled, float* chosen, float* scratch);

void add_pooled_filter_gradient(const PooledConvolution& plan, const float* image, const float* dy,
                                const float* chosen, float* gradient, float* scratch);

}  // namespace schuss::kernels
