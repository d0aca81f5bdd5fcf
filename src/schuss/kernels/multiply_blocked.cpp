#include "schuss/kernels/multiply_blocked.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/multiply_blocked.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kLeastRows = 4;

// A power of two, so that no tile passes the room in a Blocked.
constexpr size_t block_tile_rows(size_t vectors) { return kRegisters / (vectors == 1 ? 2 : 4); }

template <Precision kPrecision, size_t kRows, size_t kVectors, bool kTransposed>
HWY_INLINE void multiply_tile(const BlockedProduct& p, size_t row, size_t column) {
  const size_t b_step = p.b.height * kLanes;
  const size_t c_step = p.c.height * kLanes;
  const float* b = p.b.data + column * p.b.height;
  float* c = p.c.data + column * p.c.height + row * kLanes;

  Vec sums[kRows][kVectors];
  SCHUSS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) sums[i % kRows][i / kRows] = zero();
  if constexpr (kTransposed) {
    const float* a = p.a.data + row / kLanes * kLanes * p.a.height + row % kLanes;
    const float* end = b + p.k * kLanes;
    do {
      add_outer_product<kPrecision>(
          sums, b,
          [&](size_t r) SCHUSS_INLINE_LAMBDA {
            return splat(a[r / kLanes * kLanes * p.a.height + r % kLanes]);
          },
          b_step);
      a += kLanes;
    } while ((b += kLanes) < end);
  } else {
    size_t first = 0;
    do {
      const float* a = p.a.data + first * p.a.height + row * kLanes;
      const float* end = a + std::min(kLanes, p.k - first);
      do {
        add_outer_product<kPrecision>(
            sums, b, [&](size_t r) SCHUSS_INLINE_LAMBDA { return splat(a[r * kLanes]); }, b_step);
        b += kLanes;
      } while (++a < end);
    } while ((first += kLanes) < p.k);
  }

  const auto write = [&](const auto& value) SCHUSS_INLINE_LAMBDA {
    SCHUSS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) {
      float* to = c + i / kRows * c_step + i % kRows * kLanes;
      store(value(sums[i % kRows][i / kRows], to), to);
    }
  };
  if (p.accumulate) {
    write([](Vec sum, const float* old) SCHUSS_INLINE_LAMBDA { return hn::Add(sum, load(old)); });
  } else {
    write([](Vec sum, const float* /*old*/) SCHUSS_INLINE_LAMBDA { return sum; });
  }
}

// The rows from `row` on. The last few take a lower tile.
template <Precision kPrecision, size_t kVectors, bool kTransposed,
          size_t kRows = block_tile_rows(kVectors)>
HWY_INLINE void multiply_panel(const BlockedProduct& p, size_t column, size_t row = 0) {
  constexpr size_t kLower = kRows > kLeastRows ? kRows / 2 : 0;
  for (; row + kLower < p.m; row += kRows)
    multiply_tile<kPrecision, kRows, kVectors, kTransposed>(p, row, column);
  if constexpr (kLower > 0)
    multiply_panel<kPrecision, kVectors, kTransposed, kLower>(p, column, row);
}

template <Precision kPrecision, bool kTransposed>
HWY_NOINLINE void multiply_panels(const BlockedProduct& p) {
  size_t vectors = divide_up(p.n, kLanes);
  if (vectors == 1) return multiply_panel<kPrecision, 1, kTransposed>(p, 0);
  size_t column = 0;
  for (; vectors == 3 || vectors > 4; vectors -= 3, column += 3 * kLanes) {
    multiply_panel<kPrecision, 3, kTransposed>(p, column);
  }
  for (; column < p.n; column += 2 * kLanes) multiply_panel<kPrecision, 2, kTransposed>(p, column);
}

}  // namespace

void multiply_blocked(const BlockedProduct& product) {
  constexpr Precision kFull = Precision::kFloat32;
  if (product.precision == kFull) {
    return (product.transposed ? multiply_panels<kFull, true>
                               : multiply_panels<kFull, false>)(product);
  }
  BlockedProduct pairs = product;
  pairs.k = divide_up(product.k, 2);
  (pairs.transposed ? multiply_panels<kReduced, true> : multiply_panels<kReduced, false>)(pairs);
}

void pair_rows(size_t rows, size_t columns, Blocked from, Blocked to) {
  for (size_t column = 0; column < columns; column += kLanes) {
    const float* first = from.data + column * from.height;
    float* pairs = to.data + column * to.height;
    for (size_t row = 0; row < rows; row += 2, first += 2 * kLanes, pairs += kLanes) {
      store(pair_lanes(load(first), row + 1 < rows ? load(first + kLanes) : zero()), pairs);
    }
  }
}

void pair_columns(size_t rows, size_t columns, Blocked matrix) {
  for (size_t column = 0; column < columns; column += 2 * kLanes) {
    const float* low = matrix.data + column * matrix.height;
    const float* high = low + kLanes * matrix.height;
    float* pairs = matrix.data + column / 2 * matrix.height;
    for (size_t i = 0; i < rows * kLanes; i += kLanes) {
      store(pair_neighbours(load(low + i), column + kLanes < columns ? load(high + i) : zero()),
            pairs + i);
    }
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, multiply_blocked, (const BlockedProduct& product), (product))
SCHUSS_DISPATCH(void, pair_rows, (std::size_t rows, std::size_t columns, Blocked from, Blocked to),
                (rows, columns, from, to))
SCHUSS_DISPATCH(void, pair_columns, (std::size_t rows, std::size_t columns, Blocked matrix),
                (rows, columns, matrix))

}  // namespace schuss::kernels
#endif
