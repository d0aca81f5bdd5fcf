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
constexpr size_t tile_rows(size_t vectors) { return kRegisters / (vectors == 1 ? 2 : 4); }

template <size_t kRows, size_t kVectors, bool kTurned>
HWY_INLINE void multiply_tile(const BlockedProduct& p, size_t row, size_t column) {
  const size_t b_step = p.b.height * kLanes;
  const size_t c_step = p.c.height * kLanes;
  const float* b = p.b.data + column * p.b.height;
  float* c = p.c.data + column * p.c.height + row * kLanes;

  Vec sums[kRows][kVectors];
  SCHUSS_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) sums[i % kRows][i / kRows] = zero();
  if constexpr (kTurned) {
    const float* a = p.a.data + row / kLanes * kLanes * p.a.height + row % kLanes;
    const float* end = b + p.k * kLanes;
    do {
      add_outer_product(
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
        add_outer_product(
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
template <size_t kVectors, bool kTurned, size_t kRows = tile_rows(kVectors)>
HWY_INLINE void multiply_panel(const BlockedProduct& p, size_t column, size_t row = 0) {
  constexpr size_t kLower = kRows > kLeastRows ? kRows / 2 : 0;
  for (; row + kLower < p.m; row += kRows) multiply_tile<kRows, kVectors, kTurned>(p, row, column);
  if constexpr (kLower > 0) multiply_panel<kVectors, kTurned, kLower>(p, column, row);
}

template <bool kTurned>
HWY_NOINLINE void multiply_panels(const BlockedProduct& p) {
  size_t vectors = divide_up(p.n, kLanes);
  if (vectors == 1) return multiply_panel<1, kTurned>(p, 0);
  size_t column = 0;
  for (; vectors == 3 || vectors > 4; vectors -= 3, column += 3 * kLanes) {
    multiply_panel<3, kTurned>(p, column);
  }
  for (; column < p.n; column += 2 * kLanes) multiply_panel<2, kTurned>(p, column);
}

}  // namespace

void multiply_blocked(const BlockedProduct& product) {
  (product.turned ? multiply_panels<true> : multiply_panels<false>)(product);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, multiply_blocked, (const BlockedProduct& product), (product))

}  // namespace schuss::kernels
#endif
