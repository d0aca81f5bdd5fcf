// The product for an A that is mostly zeros: mark each row's other values, and add up the rows of B
// that they pick. Every multiply-add then needs a load of its own, so this wins only by doing less.
#include <array>
#include <utility>

#include "schuss/base/thread_pool.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/multiply.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/multiply_sparse.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kBlock = 64;  // A is taken in blocks of this many rows and columns.
constexpr size_t kMostVectors = kRegisters == 32 ? 16 : 12;

// A block of A, and where it is not zero.
struct Marked {
  Rows<const float> a;
  std::uint64_t non_zeros[kBlock];
  std::uint64_t rows = 0;  // Those that have any.
  const float* b_rows[kBlock];
};

template <size_t kVectors>
HWY_NOINLINE void add_marked_rows(const Marked& block, const Rows<float> c, Share columns) {
  const Part last(columns.count - (kVectors - 1) * kLanes);
  for_each_bit(block.rows, [&](size_t i) SCHUSS_INLINE_LAMBDA {
    Vec sums[kVectors];
    SCHUSS_UNROLL for (Vec& sum : sums) sum = zero();
    const float* values = block.a.data + i * block.a.stride;
    for_each_bit(block.non_zeros[i], [&](size_t l) SCHUSS_INLINE_LAMBDA {
      add_multiple(sums, values[l], block.b_rows[l] + columns.first);
    });
    add_to_row(sums, last, c[i] + columns.first);
  });
}

template <size_t... kIndex>
constexpr auto marked_row_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{add_marked_rows<kIndex + 1>...};
}

// Panels are narrow enough for their part of B to stay in the first-level cache, if rows share it.
size_t panel_count(const Product& p) {
  constexpr size_t kCachedFloats = 9216;
  const size_t fitting = kCachedFloats / (std::min(p.k, kBlock) * kLanes);
  return divide_up(p.n, kLanes * (p.m <= 4 ? kMostVectors : std::min(fitting, kMostVectors)));
}

void multiply_block(const Product& p, size_t panels) {
  static constexpr auto kRows = marked_row_table(std::make_index_sequence<kMostVectors>());
  Marked block;
  block.a = p.a;
  HWY_ALIGN float transposed[kBlock * kBlock];
  if (p.a_step != 1 && p.k > 1) {
    kernels::transpose(p.k, p.m, p.a.data, p.a_step, transposed, kBlock);
    block.a = {transposed, kBlock};
  }
  for (size_t l = 0; l < p.k; ++l) block.b_rows[l] = p.b[l];
  for (size_t i = 0; i < p.m; ++i) {
    std::uint64_t bits = 0;
    for_each_vector(p.k, [&](size_t l, auto memory) SCHUSS_INLINE_LAMBDA {
      bits |= non_zero_bits(memory.load(block.a.data + i * block.a.stride + l)) << l;
    });
    block.non_zeros[i] = bits;
    block.rows |= std::uint64_t{bits != 0} << i;
  }
  for (size_t j = 0; j < panels; ++j) {
    const Share columns(p.n, panels, j, kLanes);
    kRows[divide_up(columns.count, kLanes) - 1](block, p.c, columns);
  }
}

size_t non_zeros_of_a(const Product& p) {
  const bool transposed = p.a_step != 1;
  size_t lines = transposed ? p.k : p.m;
  size_t length = transposed ? p.m : p.k;
  const size_t stride = transposed ? p.a_step : p.a.stride;
  if (stride == length) length *= std::exchange(lines, 1);
  size_t count = 0;
  for (size_t line = 0; line < lines; ++line) {
    count += kernels::count_non_zero(p.a.data + line * stride, length);
  }
  return count;
}

// Compares rough costs, in cycles for each vector.
bool skipping_pays(const Product& p) {
  constexpr float kInTile = 0.55F;  // A multiply-add, of which a core does nearly two in a cycle.
  constexpr float kAlone = 1;       // One that must load its own operand.
  constexpr float kPacking = 1.5F;  // Of B.
  constexpr float kUpdating = 3;    // Loading and storing C.
  constexpr float kMarking = 6;     // Finding the non-zeros of A.
  const auto m = static_cast<float>(p.m);
  const auto k = static_cast<float>(p.k);
  const auto vectors = static_cast<float>(divide_up(p.n, kLanes));
  const float dense = vectors * (kInTile * m * k + kPacking * k + kUpdating * m);
  const float marking = m * k * kMarking / kLanes;
  if (dense < 2 * marking) return false;
  const auto non_zeros = static_cast<float>(non_zeros_of_a(p));
  const float rows = std::min(m * static_cast<float>(divide_up(p.k, kBlock)), non_zeros);
  return marking + vectors * (kAlone * non_zeros + kUpdating * rows) < dense;
}

}  // namespace

void multiply_skipping_zeros(const Product& p) {
  if (!skipping_pays(p)) return kernels::multiply(p);
  const size_t panels = panel_count(p);
  for (size_t l = 0; l < p.k; l += kBlock) {
    for (size_t i = 0; i < p.m; i += kBlock) {
      multiply_block({.m = std::min(kBlock, p.m - i),
                      .n = p.n,
                      .k = std::min(kBlock, p.k - l),
                      .a = p.a.from(i, l * p.a_step),
                      .b = p.b.from(l, 0),
                      .c = p.c.from(i, 0),
                      .a_step = p.a_step},
                     panels);
    }
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, multiply_skipping_zeros, (const Product& product), (product))

}  // namespace schuss::kernels
#endif
