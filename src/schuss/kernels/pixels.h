// Arithmetic on the samples of pictures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace schuss::kernels {

/// out = the sum of weights[k] * row k, over rows of `width` samples that follow each other. It
/// may read a vector past the last row, as a Buffer allows.
void mix_rows(const std::uint8_t* rows, std::size_t width, std::span<const float> weights,
              float* out);
void mix_rows(const std::uint16_t* rows, std::size_t width, std::span<const float> weights,
              float* out);

}  // namespace schuss::kernels
