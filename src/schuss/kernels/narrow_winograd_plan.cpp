// The sizes and the memory layout of a NarrowWinograd.
#include <algorithm>
#include <numeric>

#include "schuss/base/buffer.h"
#include "schuss/kernels/instruction_set.h"
#include "schuss/kernels/narrow_winograd.h"

namespace schuss::kernels {

using std::size_t;

bool NarrowWinograd::applies(const Window& window, size_t outputs) {
  return window.stride == 1 && (window.size == 3 || window.size == 5) && outputs >= 4;
}

NarrowWinograd::NarrowWinograd(const Window& window, size_t outputs, bool with_pooling)
    : size(window.size),
      pools(with_pooling),
      x{window.channels, window.height, window.width, window.pad},
      y{outputs, window.out_height() / (pools ? 2 : 1), window.out_width() / (pools ? 2 : 1), 0} {
  constexpr size_t kCanvasFloats = 64 << 10;
  const size_t step = kSide + 1 - size;
  const size_t y_step = pools ? step / 2 : step;
  const size_t down = divide_up(y.height, y_step);
  const size_t across = divide_up(y.width, y_step);
  tiles = down * across;
  run_tiles = 32;
  images = std::clamp<size_t>(kCanvasFloats / (tiles * step * step * (x.channels + outputs)),
                              divide_up(run_tiles, tiles), 4 * run_tiles);
  images = std::min(images, run_tiles / std::gcd(run_tiles, tiles));

  const auto lay_out = [&](Canvas& c, size_t pitch, size_t overlap) {
    c.line = std::max(across * pitch + overlap, c.width + c.pad) * c.channels;
    c.floats = std::max(down * pitch + overlap, c.height + c.pad) * c.line;
    for (size_t i = 0; i < images * tiles; ++i) {
      c.corners.push_back(i / tiles * c.floats +
                          pitch * (i % tiles / across * c.line + i % across * c.channels));
    }
  };
  lay_out(x, step, size - 1);
  lay_out(y, y_step, 0);

  const auto padded = [&](size_t inputs) {
    return round_up(outputs, lanes() / inputs) * round_up(x.channels, inputs);
  };
  tile_inputs = 1;
  for (size_t inputs = 2; inputs <= std::min<size_t>(4, lanes()); inputs *= 2) {
    if (padded(inputs) <= padded(tile_inputs)) tile_inputs = inputs;
  }
  point_floats = round_up(padded(tile_inputs), kAlignedFloats) + kAlignedFloats;
}

size_t NarrowWinograd::scratch_floats() const {
  const auto side = [&](const Canvas& c) {
    return (kPoints + 2 * kSide) * (run_tiles * c.channels + kAlignedFloats) +
           round_up(c.is_copy() ? images * c.floats : 0, kAlignedFloats);
  };
  return side(x) + side(y) + filter_floats() + images * x.floats;
}

}  // namespace schuss::kernels
