// The product for an A that is mostly zeros: list each row's other values, and add up the rows of B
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

// The non-zeros of a block of A, in rows that have any.
struct Listed {
  size_t rows = 0;
  std::int32_t row[kBlock + 1];
  std::int32_t start[kBlock + 2];
  float value[kBlock * kBlock + kLanes];
  std::int32_t b_offset[kBlock * kBlock + kLanes];  // Of the row of B that the value multiplies.
};

// A function that moves the lanes in `keep` to the front of a vector. Where that is not one
// instruction, Highway 1.0's own copies a kilobyte of table to the stack at every call.
HWY_INLINE auto compressor(hn::Mask<Floats> keep) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_SCALAR
  return [=](Vec v) SCHUSS_INLINE_LAMBDA { return hn::Compress(v, keep); };
#else
  static constexpr auto kOrders = [] {
    std::array<std::array<std::int32_t, kLanes>, 1U << kLanes> orders{};
    for (size_t bits = 0; bits < orders.size(); ++bits) {
      for (size_t lane = 0, kept = 0; lane < kLanes; ++lane) {
        if ((bits >> lane & 1) != 0) orders[bits][kept++] = static_cast<std::int32_t>(lane);
      }
    }
    return orders;
  }();
  std::uint8_t bits[8];
  hn::StoreMaskBits(kFloats, keep, bits);
  const auto order = hn::SetTableIndices(kFloats, kOrders[bits[0]].data());
  return [=](Vec v) SCHUSS_INLINE_LAMBDA { return hn::TableLookupLanes(v, order); };
#endif
}

void list_non_zeros(const Product& p, Listed& out) {
  HWY_ALIGN std::int32_t b_offsets[kBlock] = {};
  for (size_t l = 0; l < p.k; ++l) b_offsets[l] = static_cast<std::int32_t>(p.b[l] - p.b.data);

  HWY_ALIGN float turned[kBlock * kBlock];
  Rows<const float> a = p.a;
  if (p.a_step != 1 && p.k > 1) {
    for (size_t l = 0; l < p.k; l += kLanes) {
      for (size_t i = 0; i < p.m; i += kLanes) {
        transpose_block(std::min(kLanes, p.k - l), std::min(kLanes, p.m - i), a[i] + l * p.a_step,
                        p.a_step, turned + i * kBlock + l, kBlock);
      }
    }
    a = {turned, kBlock};
  }

  size_t count = 0;
  size_t rows = 0;
  out.start[0] = 0;
  for (size_t i = 0; i < p.m; ++i) {
    const size_t before = count;
    const float* values = a[i];
    for_each_vector(p.k, [&](size_t l, auto memory) SCHUSS_INLINE_LAMBDA {
      const Vec value = memory.load(values + l);
      const auto keep = hn::Not(hn::Eq(value, zero()));
      const auto compress = compressor(keep);
      const Vec offsets = hn::BitCast(kFloats, hn::Load(kInts, b_offsets + l));
      store(compress(value), out.value + count);
      hn::StoreU(hn::BitCast(kInts, compress(offsets)), kInts, out.b_offset + count);
      count += hn::CountTrue(kFloats, keep);
    });
    out.row[rows] = static_cast<std::int32_t>(i);
    out.start[rows + 1] = static_cast<std::int32_t>(count);
    rows += count > before ? 1 : 0;
  }
  out.rows = rows;
}

template <size_t kVectors>
HWY_NOINLINE void add_listed_rows(const Listed& a, const float* b, const Rows<float> c, size_t n) {
  const Part last(n - (kVectors - 1) * kLanes);
  for (size_t i = 0; i < a.rows; ++i) {
    Vec sums[kVectors];
    SCHUSS_UNROLL for (Vec& sum : sums) sum = zero();
    std::int32_t entry = a.start[i];
    do {
      const Vec left = splat(a.value[entry]);
      const float* right = b + a.b_offset[entry];
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(left, load(right + v * kLanes), sums[v]);
      }
    } while (++entry < a.start[i + 1]);
    add_to_row(sums, last, c[a.row[i]]);
  }
}

template <size_t... kIndex>
constexpr auto listed_row_table(std::index_sequence<kIndex...> /*all*/) {
  return std::array{add_listed_rows<kIndex + 1>...};
}

// Panels are narrow enough for their part of B to stay in the first-level cache, if rows share it.
size_t panel_count(const Product& p) {
  constexpr size_t kCachedFloats = 9216;
  const size_t fitting = kCachedFloats / (std::min(p.k, kBlock) * kLanes);
  return divide_up(p.n, kLanes * (p.m <= 4 ? kMostVectors : std::min(fitting, kMostVectors)));
}

void multiply_block(const Product& p, size_t panels) {
  static constexpr auto kRows = listed_row_table(std::make_index_sequence<kMostVectors>());
  Listed listed;
  list_non_zeros(p, listed);
  for (size_t j = 0; j < panels; ++j) {
    const Share columns(p.n, panels, j, kLanes);
    kRows[divide_up(columns.count, kLanes) - 1](listed, p.b.data + columns.first,
                                                p.c.from(0, columns.first), columns.count);
  }
}

size_t non_zeros_of_a(const Product& p) {
  const bool turned = p.a_step != 1;
  size_t lines = turned ? p.k : p.m;
  size_t length = turned ? p.m : p.k;
  const size_t stride = turned ? p.a_step : p.a.stride;
  if (stride == length) length *= std::exchange(lines, 1);
  size_t count = 0;
  for (size_t line = 0; line < lines; ++line) {
    count += kernels::count_non_zero(p.a.data + line * stride, length);
  }
  return count;
}

// Compares rough costs, in cycles.
bool skipping_pays(const Product& p) {
  const auto m = static_cast<float>(p.m);
  const auto k = static_cast<float>(p.k);
  const auto vectors = static_cast<float>(divide_up(p.n, kLanes));
  const float dense = vectors * (0.55F * m * k + 1.5F * k + 3 * m);
  const float listing = m * k * 12 / kLanes;
  if (dense < 2 * listing) return false;
  const auto non_zeros = static_cast<float>(non_zeros_of_a(p));
  const float rows = std::min(m * static_cast<float>(divide_up(p.k, kBlock)), non_zeros);
  return listing + vectors * (non_zeros + 3 * rows) < dense;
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
