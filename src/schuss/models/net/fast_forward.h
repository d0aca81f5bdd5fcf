// A convolution's forward step with about half the multiplications. See kernels/winograd.h.
#pragma once

#include <vector>

#include "schuss/kernels/packed_weights.h"
#include "schuss/models/net/affine.h"
#include "schuss/models/net/chunks.h"

namespace schuss::net {

class FastForward {
 public:
  /// Whether the saving outweighs the transforms, for weights that meet `uses` pixels.
  static bool pays(const Chunks& chunks, std::size_t uses);

  /// The program keeps a pointer to it.
  FastForward(const Chunks& chunks, const AffineWeights& weights, Program& program);
  FastForward(const FastForward&) = delete;
  FastForward& operator=(const FastForward&) = delete;

  void run(const Chunk& chunk, const float* x, float* y, float* scratch) const;

 private:
  Chunks chunks_;
  std::size_t tiles_;         // Across an image.
  std::size_t image_floats_;  // These three are for one point.
  std::size_t strip_floats_;
  std::size_t product_floats_;
  std::vector<std::int32_t> patches_;
  std::vector<kernels::PackedWeights> packed_;  // For each point.
};

}  // namespace schuss::net
