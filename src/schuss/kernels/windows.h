// Sliding a square window over one image, stored as [y][x][channel].
#pragma once

#include <cstddef>

namespace schuss::kernels {

struct Window {
  std::size_t channels;
  std::size_t height;
  std::size_t width;
  std::size_t size;
  std::size_t stride;
  std::size_t pad;

  std::size_t out_height() const { return (height + 2 * pad - size) / stride + 1; }
  std::size_t out_width() const { return (width + 2 * pad - size) / stride + 1; }
  /// Values in one row of the window. They are contiguous in the image.
  std::size_t run() const { return size * channels; }
};

/// For each window position x, copies the strip of the padded image that the window passes through
/// on its way down: strips[x][row][run], for `rows` rows from `first_row` (Cho and Brand 2017).
/// Every patch is then contiguous, at `size` times the image's memory rather than `size` squared.
/// The strips must lie in a Buffer, and a vector's worth past them may be overwritten.
void unfold(const Window& window, std::size_t first_row, std::size_t rows, const float* image,
            float* strips);

/// The adjoint of unfold: adds each value of the strips to the place in the image that it stands
/// for.
void fold(const Window& window, std::size_t first_row, std::size_t rows, const float* strips,
          float* image);

/// `chosen`, if not null, gets the place in its window of each maximum: the first, among equals.
void max_pool(const Window& window, const float* image, float* pooled, float* chosen);
void max_pool_gradient(const Window& window, const float* pooled, const float* chosen,
                       float* image);

/// Padding counts as zeros.
void average_pool(const Window& window, const float* image, float* pooled);
void average_pool_gradient(const Window& window, const float* pooled, float* image);

}  // namespace schuss::kernels
