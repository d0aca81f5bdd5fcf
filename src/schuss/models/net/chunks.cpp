#include "schuss/models/net/chunks.h"

#include <algorithm>

namespace schuss::net {

Chunks::Chunks(const kernels::Window& slide, std::size_t outputs, bool threaded)
    : window(slide), out{outputs, slide.out_height(), slide.out_width()}, is_threaded(threaded) {
  constexpr std::size_t kChunkFloats = 32 << 10;  // Well within a second-level cache.
  constexpr std::size_t kChunkPixels = 256;       // Enough to fill the products' tiles.
  const std::size_t row_floats = out.width * window.run();
  // Bands overlap, so very low ones would mostly unfold the same rows again.
  const std::size_t fitting =
      std::max(kChunkFloats / row_floats, 2 * window.size) / window.stride + 1;
  const std::size_t least_bands = !threaded ? 1 : out.pixels() >= kChunkPixels ? 4 : 2;
  band_rows = divide_up(out.height, std::max(least_bands, divide_up(out.height, fitting)));
  bands = divide_up(out.height, band_rows);
  strip_rows = (band_rows - 1) * window.stride + window.size;
  // Patches then start on pairs of values, as bfloat16 needs.
  if (window.run() % 2 == 1 && window.stride % 2 == 0) strip_rows = round_up(strip_rows, 2);
  if (bands > 1) return;
  images = std::max<std::size_t>(
      1, std::min(kChunkPixels / out.pixels(), kChunkFloats / 4 / (strip_rows * row_floats)));
}

Chunk Chunks::at(const Group& group, std::size_t index) const {
  const std::size_t image = index / bands * images;
  const std::size_t row = index % bands * band_rows;
  const std::size_t taken = std::min(images, group.rows - image);
  return {taken, taken * std::min(band_rows, out.height - row), row * window.stride,
          image * input_size(), image * out.size() + row * out.width * out.channels};
}

std::vector<std::int32_t> Chunks::patch_offsets() const {
  const std::size_t strips = out.width;
  std::vector<std::int32_t> offsets;
  for (std::size_t image = 0; image < images; ++image) {
    for (std::size_t row = 0; row < band_rows; ++row) {
      for (std::size_t strip = image * strips; strip < (image + 1) * strips; ++strip) {
        offsets.push_back(
            static_cast<std::int32_t>((strip * strip_rows + row * window.stride) * window.run()));
      }
    }
  }
  return offsets;
}

}  // namespace schuss::net
