#include "schuss/detect/model/fitting.h"

#include <algorithm>
#include <vector>

namespace schuss::detect {

Examples Fitting::examples_of(std::span<const FlowValues* const> classes,
                              const FlowEncoder& encoder, std::size_t width,
                              const RowWriter& write) const {
  std::size_t rows = 0;
  for (const FlowValues* flows : classes) rows += flows->rows;
  Buffer<float> features(rows * width);
  Buffer<std::int32_t> labels(rows);
  std::vector<Tile> tiles(pool.threads());
  std::size_t start = 0;
  for (std::size_t label = 0; label < classes.size(); start += classes[label++]->rows) {
    std::fill_n(&labels[start], classes[label]->rows, label);
    pool.run(divide_up(classes[label]->rows, Tile::kRows), [&](std::size_t index, int thread) {
      Tile& tile = tiles[thread];
      encoder.encode(*classes[label], index * Tile::kRows, tile);
      for (std::size_t row = 0; row < tile.rows; ++row) {
        write(tile, row, {&features[(start + index * Tile::kRows + row) * width], width});
      }
    });
  }
  return {.features = DenseMatrix{rows, width, std::move(features)}, .classes = std::move(labels)};
}

}  // namespace schuss::detect
