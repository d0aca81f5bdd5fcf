// The product as outer products: broadcast a value of A, multiply-add it with vectors of B.
#include "schuss/kernels/multiply.h"

#include <array>
#include <utility>

#include "schuss/base/thread_pool.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/multiply.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kMostVectors = kRegisters == 32 ? 4 : 3;
constexpr size_t kMostRows = 12;
// The rows of a transposed A share one address.
constexpr size_t rows_in_tile(size_t vectors, bool transposed) {
  return transposed ? tile_rows(vectors, kMostRows) : tile_rows(vectors);
}

// The part of B that all tiles of a pass share. It stays in the first-level cache.
constexpr size_t kPanelFloats = 8192;
constexpr size_t kMostTerms = 512;

// With kTransposed, A is transposed and B's rows are listed. Without, B's rows are evenly spaced.
template <size_t kRows, size_t kVectors, bool kTransposed>
HWY_INLINE void multiply_tile(const Product& p, size_t row) {
  Vec sums[kRows][kVectors];
  const Part last(p.n - (kVectors - 1) * kLanes);
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const Part part = v + 1 < kVectors ? Part(kLanes) : last;
    const Vec start = p.bias != nullptr ? part.load(p.bias + v * kLanes) : zero();
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  const float* a[kRows];
  SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) a[r] =
      kTransposed ? p.a.data + row : p.a[row + r];

  const Rows<const float> b = p.b;
  const size_t step = p.a_step;
  const size_t terms = p.k;
  size_t l = 0;
  do {
    const float* b_row = b.data + (kTransposed ? b.offsets[l] : l * b.stride);
    add_outer_product(sums, b_row, [&](size_t r) SCHUSS_INLINE_LAMBDA {
      return splat(kTransposed ? a[0][l * step + r] : a[r][l]);
    });
  } while (++l < terms);

  const Rows<float> c = p.c;
  if (p.accumulate) {
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) add_to_row(sums[r], last, c[row + r]);
  } else {
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) store_row(sums[r], last, c[row + r]);
  }
}

// Rows `first` up to `end` of a product that is kVectors wide, in tiles of kRows.
template <size_t kRows, size_t kVectors, bool kTransposed>
HWY_NOINLINE void multiply_tiles(const Product& product, size_t first, size_t end) {
  if constexpr (kRows <= rows_in_tile(kVectors, kTransposed)) {
    for (size_t row = first; row < end; row += kRows) {
      multiply_tile<kRows, kVectors, kTransposed>(product, row);
    }
  }
}

template <size_t... kIndex>
constexpr auto tile_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{
      multiply_tiles<kIndex / 2 % kMostRows + 1, kIndex / 2 / kMostRows + 1, kIndex % 2 == 1>...};
}

void multiply_panel(Product panel, size_t vectors) {
  static constexpr auto kTiles =
      tile_table(std::make_index_sequence<kMostVectors * kMostRows * 2>());
  constexpr size_t kRowsToRepayPacking = 40;
  const size_t width = vectors * kLanes;
  const bool transposed = panel.a_step != 1;

  // Scattered rows straddle cache lines, and widely spaced ones compete for the same sets.
  HWY_ALIGN float packed[kPanelFloats];
  if ((panel.m >= kRowsToRepayPacking && panel.b.stride != width) ||
      (!transposed && panel.b.offsets != nullptr)) {
    for (size_t l = 0; l < panel.k; ++l) {
      const float* from = panel.b[l];
      for (size_t i = 0; i < width; i += kLanes) store(load(from + i), &packed[l * width + i]);
    }
    panel.b = {packed, width};
  }
  std::int32_t offsets[kMostTerms];
  if (transposed && panel.b.offsets == nullptr) {
    for (size_t l = 0; l < panel.k; ++l) offsets[l] = static_cast<std::int32_t>(l * panel.b.stride);
    panel.b.offsets = offsets;
  }
  for_each_tile_height(panel.m, rows_in_tile(vectors, transposed),
                       [&](size_t rows, size_t first, size_t end) {
                         kTiles[2 * ((vectors - 1) * kMostRows + rows - 1) + (transposed ? 1 : 0)](
                             panel, first, end);
                       });
}

}  // namespace

void multiply(const Product& product) {
  const size_t panels = divide_up(product.n, kMostVectors * kLanes);
  for (size_t j = 0; j < panels; ++j) {
    const Share columns(product.n, panels, j, kLanes);
    const size_t vectors = divide_up(columns.count, kLanes);
    const size_t passes =
        divide_up(product.k, std::min(kMostTerms, kPanelFloats / (vectors * kLanes)));
    for (size_t pass = 0; pass < passes; ++pass) {
      const Share terms(product.k, passes, pass);
      const bool has_bias = product.bias != nullptr && pass == 0;
      multiply_panel(
          {product.m, columns.count, terms.count, product.a.from(0, terms.first * product.a_step),
           product.b.from(terms.first, columns.first), product.c.from(0, columns.first),
           product.accumulate || pass > 0, has_bias ? product.bias + columns.first : nullptr,
           product.a_step},
          vectors);
    }
  }
}

void transpose(size_t rows, size_t columns, const float* from, size_t from_stride, float* to,
               size_t to_stride) {
  for (size_t i = 0; i < rows; i += kLanes) {
    for (size_t j = 0; j < columns; j += kLanes) {
      transpose_block(std::min(kLanes, rows - i), std::min(kLanes, columns - j),
                      from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride);
    }
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, multiply, (const Product& product), (product))
SCHUSS_DISPATCH(void, transpose,
                (size_t rows, size_t columns, const float* from, size_t from_stride, float* to,
                 size_t to_stride),
                (rows, columns, from, from_stride, to, to_stride))

}  // namespace schuss::kernels
#endif
