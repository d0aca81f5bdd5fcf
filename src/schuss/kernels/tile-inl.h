// Operations on tiles of vectors held in registers, for the matrix products.
#if defined(SCHUSS_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_TILE_INL_H
#undef SCHUSS_KERNELS_TILE_INL_H
#else
#define SCHUSS_KERNELS_TILE_INL_H
#endif

#include <bit>

#include "schuss/kernels/bfloat16-inl.h"
#include "schuss/kernels/shuffles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

/// The most rows for which a tile's sums, a row of B and a broadcast all fit in registers. Each row
/// with an address of its own takes a general register too, and x86 has too few for more than
/// eight.
constexpr size_t tile_rows(size_t vectors, size_t most = 8) {
  return std::min(most, (kRegisters - 1 - vectors) / vectors);
}

/// Cuts `rows` into the fewest tiles of at most `most` rows, as even as can be, since a low tile
/// has too few sums to hide the multiply-add's latency. Calls `run(height, first, end)` for each of
/// the one or two heights.
template <class Run>
HWY_INLINE void for_each_tile_height(size_t rows, size_t most, const Run& run) {
  if (rows == 0) return;
  const size_t tiles = (rows + most - 1) / most;
  const size_t height = rows / tiles;
  const size_t in_taller = rows % tiles * (height + 1);
  if (in_taller > 0) run(height + 1, 0, in_taller);
  run(height, in_taller, rows);
}

/// Keeps a loaded vector in a register. GCC would otherwise load it again for each use, and loads
/// are what a product runs out of first.
HWY_INLINE Vec in_register(Vec v) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(v.raw));
#endif
  return v;
}

/// sums[r][v] += left(r) * the vector at `right + v * step`.
template <Precision kPrecision = Precision::kFloat32, size_t kRows, size_t kVectors, class Left>
HWY_INLINE void add_outer_product(Vec (&sums)[kRows][kVectors], const float* right,
                                  const Left& left, size_t step = kLanes) {
  Vec held[kVectors];
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) held[v] = in_register(load(right + v * step));
  SCHUSS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    const Vec factor = left(r);
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[r][v] =
        multiply_add<kPrecision>(factor, held[v], sums[r][v]);
  }
}

/// Bit i says whether lane i is other than zero.
HWY_INLINE std::uint64_t non_zero_bits(Vec values) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(kFloats, hn::Not(hn::Eq(values, zero())), bytes);
  return kLanes > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
}

template <class Visit>
HWY_INLINE void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<size_t>(std::countr_zero(bits)));
}

/// sums += factor * the vectors from `row`.
template <size_t kVectors>
HWY_INLINE void add_multiple(Vec (&sums)[kVectors], float factor, const float* row) {
  const Vec left = splat(factor);
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    sums[v] = hn::MulAdd(left, load(row + v * kLanes), sums[v]);
  }
}

template <size_t kVectors>
HWY_INLINE void store_row(const Vec (&row)[kVectors], const Part& last, float* to) {
  SCHUSS_UNROLL for (size_t v = 0; v + 1 < kVectors; ++v) store(row[v], to + v * kLanes);
  last.store(row[kVectors - 1], to + (kVectors - 1) * kLanes);
}

template <size_t kVectors>
HWY_INLINE void add_to_row(const Vec (&row)[kVectors], const Part& last, float* to) {
  SCHUSS_UNROLL for (size_t v = 0; v + 1 < kVectors; ++v, to += kLanes) {
    store(hn::Add(load(to), row[v]), to);
  }
  last.store(hn::Add(last.load(to), row[kVectors - 1]), to);
}

/// Calls `use` with vectors that hold the sum of each run of kWidth lanes, in order. Each round
/// adds neighbouring lanes and packs two vectors into one, so a vector costs under three
/// instructions.
template <size_t kWidth, size_t kCount, class Use>
HWY_INLINE void add_up_lanes(const Vec (&vectors)[kCount], const Use& use) {
  if constexpr (kWidth == 1) {
    use(vectors);
  } else {
    Vec halved[(kCount + 1) / 2];
    SCHUSS_UNROLL for (size_t i = 0; i < kCount; i += 2) {
      const Vec next = vectors[std::min(i + 1, kCount - 1)];
      halved[i / 2] = hn::Add(even_lanes(vectors[i], next), odd_lanes(vectors[i], next));
    }
    add_up_lanes<kWidth / 2>(halved, use);
  }
}

/// Transposes at most kLanes by kLanes values.
HWY_INLINE void transpose_block(size_t rows, size_t columns, const float* from, size_t from_stride,
                                float* to, size_t to_stride) {
  const Part read(columns);
  const Part write(rows);
  Vec block[kLanes];
  SCHUSS_UNROLL for (size_t i = 0; i < kLanes; ++i) {
    block[i] = read.load(from + std::min(i, rows - 1) * from_stride);
  }
  transpose_square(block);
  SCHUSS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
    if (j < columns) write.store(block[j], to + j * to_stride);
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
