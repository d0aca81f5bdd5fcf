// The product as dot products: the vectors run along k, and their lanes are added up at the end.
#include <array>
#include <utility>

#include "schuss/base/thread_pool.h"
#include "schuss/kernels/multiply.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/multiply_transposed.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

// A tile's sums, a vector of each row of A and one of B fill the registers.
constexpr size_t kColumns = 4;
constexpr size_t kMostRows = (kRegisters - 1) / (kColumns + 1);

template <size_t kRows>
HWY_INLINE void dot_tile(const float* const (&a)[kRows], const float* const (&b)[kColumns],
                         size_t k, float* totals) {
  Vec sums[kRows * kColumns];
  SCHUSS_UNROLL for (Vec& sum : sums) sum = zero();
  for_each_vector(k, [&](size_t l, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec left[kRows];
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) left[r] = in_register(memory.load(a[r] + l));
    SCHUSS_UNROLL for (size_t j = 0; j < kColumns; ++j) {
      const Vec right = in_register(memory.load(b[j] + l));
      SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        sums[r * kColumns + j] = hn::MulAdd(left[r], right, sums[r * kColumns + j]);
      }
    }
  });
  add_up_lanes<kLanes>(sums, [&](const auto& vectors) SCHUSS_INLINE_LAMBDA {
    store_row(vectors, Part(kLanes), totals);
  });
}

template <size_t kRows>
HWY_NOINLINE void dot_tiles(const Product& p, size_t first, size_t end) {
  static constexpr float kNoBias[kColumns] = {};
  for (size_t row = first; row < end; row += kRows) {
    const float* a[kRows];
    SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) a[r] = p.a[row + r];
    for (size_t column = 0; column < p.n; column += kColumns) {
      const float* b[kColumns];  // Past the last column, a repeat whose result is dropped.
      SCHUSS_UNROLL for (size_t j = 0; j < kColumns; ++j) b[j] = p.b[std::min(column + j, p.n - 1)];
      HWY_ALIGN float totals[round_up(kRows * kColumns, kLanes)];
      dot_tile(a, b, p.k, totals);

      const size_t count = std::min(kColumns, p.n - column);
      const float* bias = p.bias != nullptr ? p.bias + column : kNoBias;
      SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
        float* c = p.c[row + r] + column;
        const float* base = p.accumulate ? c : bias;
        const float* total = totals + r * kColumns;
        if (constexpr hn::CappedTag<float, kColumns> kFour; count == hn::MaxLanes(kFour)) {
          hn::StoreU(hn::Add(hn::LoadU(kFour, base), hn::LoadU(kFour, total)), kFour, c);
        } else {
          for (size_t j = 0; j < count; ++j) c[j] = base[j] + total[j];
        }
      }
    }
  }
}

template <size_t... kIndex>
constexpr auto dot_tile_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{dot_tiles<kIndex + 1>...};
}

}  // namespace

void multiply_transposed(const Product& product) {
  static constexpr auto kTiles = dot_tile_table(std::make_index_sequence<kMostRows>());
  // A tile's part of A stays in the first-level cache, and a block of B in the second. With a
  // single tile nothing is used twice, and whole rows stream best.
  constexpr size_t kTerms = 1024;
  constexpr size_t kBlockColumns = 64;
  const size_t passes = product.m <= kMostRows ? 1 : divide_up(product.k, kTerms);
  for (size_t pass = 0; pass < passes; ++pass) {
    const Share terms(product.k, passes, pass, kAlignedFloats);
    for (size_t column = 0; column < product.n; column += kBlockColumns) {
      const Product block = {product.m,
                             std::min(kBlockColumns, product.n - column),
                             terms.count,
                             product.a.from(0, terms.first),
                             product.b.from(column, terms.first),
                             product.c.from(0, column),
                             product.accumulate || pass > 0,
                             product.bias != nullptr ? product.bias + column : nullptr};
      for_each_tile_height(block.m, kMostRows, [&](size_t rows, size_t first, size_t end) {
        kTiles[rows - 1](block, first, end);
      });
    }
  }
}

bool prefers_transposed(size_t n, size_t k) {
  constexpr size_t kCostOfAddingLanes = 6;  // In multiply-adds.
  return round_up(n, kColumns) * (divide_up(k, kLanes) + kCostOfAddingLanes) <
         divide_up(n, kLanes) * k;
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, multiply_transposed, (const Product& product), (product))
SCHUSS_DISPATCH(bool, prefers_transposed, (std::size_t n, std::size_t k), (n, k))

}  // namespace schuss::kernels
#endif
