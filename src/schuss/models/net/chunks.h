// A convolution takes its images a chunk at a time: a band of a large image, or several small
// images. A chunk is unfolded into strips that stay in the cache.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/kernels/windows.h"
#include "schuss/models/net/program.h"

namespace schuss::net {

struct Chunk {
  std::size_t images;
  std::size_t rows;       ///< Of the output, in all its images.
  std::size_t first_row;  ///< Of the padded input.
  std::size_t input;      ///< Where its first image starts in the group's input.
  std::size_t output;     ///< Where its first pixel is in the group's output.
};

struct Chunks {
  /// With `threaded`, one example is worth sharing among threads.
  Chunks(const kernels::Window& slide, std::size_t outputs, bool threaded);

  std::size_t input_size() const { return window.channels * window.height * window.width; }
  std::size_t count(const Group& group) const { return divide_up(group.rows, images) * bands; }
  Chunk at(const Group& group, std::size_t index) const;

  /// Where the patch for each [image][row][strip] starts in strips[image][strip][row][run].
  std::vector<std::int32_t> patch_offsets() const;

  kernels::Window window;
  Shape out;
  bool is_threaded;
  std::size_t images = 1;  ///< In a chunk.
  std::size_t bands;       ///< In an image.
  std::size_t band_rows;   ///< Of the output.
  std::size_t strip_rows;  ///< Of the input, for one band.
};

}  // namespace schuss::net
