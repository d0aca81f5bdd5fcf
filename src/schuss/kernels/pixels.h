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

/// The fractional bits of mix_levels' weights. A sum of bytes with them fits 32 bits.
inline constexpr int kWeightBits = 22;

/// The same in fixed point, for levels from 0 to 255. Each sum is exact, and is then rounded to the
/// nearest level, with halves going up.
void mix_levels(const float* rows, std::size_t width, std::span<const std::int32_t> weights,
                float* out);

/// Undoes one of PNG's five filters, which `stored[0]` names, on the `size` bytes that follow it.
/// A pixel has 1, 2, 3, 4, 6 or 8 bytes. It reads and writes up to two bytes past each row.
void unfilter_row(const std::uint8_t* stored, const std::uint8_t* above, std::size_t pixel_bytes,
                  std::size_t size, std::uint8_t* out);

}  // namespace schuss::kernels
