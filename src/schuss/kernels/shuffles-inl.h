// Moving values between lanes. Shuffles within a block of four lanes are cheap on every instruction
// set, and so is loading or storing one block, so most of this is built from those.
#if defined(SCHUSS_KERNELS_SHUFFLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_SHUFFLES_INL_H
#undef SCHUSS_KERNELS_SHUFFLES_INL_H
#else
#define SCHUSS_KERNELS_SHUFFLES_INL_H
#endif

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

inline constexpr size_t kBlockLanes = std::min<size_t>(kLanes, 4);

/// A vector whose block b is loaded from `place(b)`.
template <class Place, class Tag = Floats>
HWY_INLINE hn::Vec<Tag> load_blocks(const Place& place, Tag tag = {}, size_t first = 0) {
  if constexpr (constexpr size_t kBlocks = hn::MaxLanes(Tag()) / kBlockLanes; kBlocks == 1) {
    return hn::LoadU(tag, place(first));
  } else {
    const hn::Half<Tag> half;
    return Combine(tag, load_blocks(place, half, first + kBlocks / 2),
                   load_blocks(place, half, first));
  }
}

/// Calls `use(b, block, its tag)` for each block of `v`.
template <class Use, class Tag = Floats>
HWY_INLINE void for_each_block(hn::Vec<Tag> v, const Use& use, Tag tag = {}, size_t first = 0) {
  if constexpr (constexpr size_t kBlocks = hn::MaxLanes(Tag()) / kBlockLanes; kBlocks == 1) {
    use(first, v, tag);
  } else {
    const hn::Half<Tag> half;
    for_each_block(LowerHalf(half, v), use, half, first);
    for_each_block(UpperHalf(half, v), use, half, first + kBlocks / 2);
  }
}

/// The even and the odd lanes of `low` followed by `high`. With one lane, they are just the two.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vec even_lanes(Vec low, Vec /*high*/) { return low; }
HWY_INLINE Vec odd_lanes(Vec /*low*/, Vec high) { return high; }
#else
HWY_INLINE Vec even_lanes(Vec low, Vec high) { return hn::ConcatEven(kFloats, high, low); }
HWY_INLINE Vec odd_lanes(Vec low, Vec high) { return hn::ConcatOdd(kFloats, high, low); }
#endif

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void transpose_blocks(Vec* /*rows*/) {}
HWY_INLINE void transpose_square(Vec (&/*rows*/)[1]) {}
HWY_INLINE Vec sum_each(const Vec (&vectors)[1]) { return vectors[0]; }
#else
/// Transposes four by four values in each block.
HWY_INLINE void transpose_blocks(Vec* rows) {
  SCHUSS_UNROLL for (size_t round = 0; round < 2; ++round) {
    const Vec old[] = {rows[0], rows[1], rows[2], rows[3]};
    SCHUSS_UNROLL for (size_t i = 0; i < 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(kFloats, old[i], old[i + 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(kFloats, old[i], old[i + 2]);
    }
  }
}

HWY_INLINE void transpose_square(Vec (&rows)[kLanes]) {
  if constexpr (kLanes == 16) {
    // Parting even from odd values rotates the bits of each value's index by one place, and four
    // rotations swap the row with the column. With AVX-512, each is a single instruction.
    SCHUSS_UNROLL for (size_t round = 0; round < 4; ++round) {
      Vec parted[kLanes];
      SCHUSS_UNROLL for (size_t i = 0; i < kLanes / 2; ++i) {
        parted[i] = even_lanes(rows[2 * i], rows[2 * i + 1]);
        parted[i + kLanes / 2] = odd_lanes(rows[2 * i], rows[2 * i + 1]);
      }
      SCHUSS_UNROLL for (size_t i = 0; i < kLanes; ++i) rows[i] = parted[i];
    }
  } else {
    SCHUSS_UNROLL for (size_t i = 0; i < kLanes; i += 4) transpose_blocks(rows + i);
    SCHUSS_UNROLL for (size_t i = 4; i < kLanes; ++i) {
      const Vec lower = hn::ConcatLowerLower(kFloats, rows[i], rows[i - 4]);
      rows[i] = hn::ConcatUpperUpper(kFloats, rows[i], rows[i - 4]);
      rows[i - 4] = lower;
    }
  }
}

/// Lane i is the sum of the lanes of `vectors[i]`. It is quicker than add_up_lanes, since most of
/// its shuffles stay within blocks, but adds in another order.
HWY_INLINE Vec sum_each(const Vec (&vectors)[kLanes]) {
  const auto fold = [](Vec a, Vec b) SCHUSS_INLINE_LAMBDA {
    return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
  };
  Vec quads[kLanes / 4];  // Each block has parts of the sums of four vectors.
  SCHUSS_UNROLL for (size_t i = 0; i < kLanes; i += 4) {
    quads[i / 4] = fold(fold(vectors[i], vectors[i + 2]), fold(vectors[i + 1], vectors[i + 3]));
  }
  SCHUSS_UNROLL for (size_t i = 0; kLanes == 16 && i < 2; ++i) {
    const Vec other = quads[(i + 2) % (kLanes / 4)];
    quads[i] = hn::Add(hn::ConcatLowerLower(kFloats, other, quads[i]),
                       hn::ConcatUpperUpper(kFloats, other, quads[i]));
  }
  if constexpr (kLanes == 4) return quads[0];
  const Vec other = quads[1 % (kLanes / 4)];
  return hn::Add(hn::OddEvenBlocks(other, quads[0]),
                 hn::SwapAdjacentBlocks(hn::OddEvenBlocks(quads[0], other)));
}
#endif

/// Transposes `count` values of each of kLanes rows, which start at `row(lane)`. Calls
/// `use(i, vector)` with value i of every row, and may do so twice. `count` is kBlockLanes or more.
template <class Row, class Use>
HWY_INLINE void load_columns(size_t count, const Row& row, const Use& use) {
  for (size_t next = 0; next < count; next += kBlockLanes) {
    const size_t first = std::min(next, count - kBlockLanes);
    Vec block[kBlockLanes];
    SCHUSS_UNROLL for (size_t i = 0; i < kBlockLanes; ++i) {
      block[i] = load_blocks([&](size_t b)
                                 SCHUSS_INLINE_LAMBDA { return row(b * kBlockLanes + i) + first; });
    }
    transpose_blocks(block);
    SCHUSS_UNROLL for (size_t i = 0; i < kBlockLanes; ++i) use(first + i, block[i]);
  }
}

/// The reverse, from `count` vectors. With kAdds it adds to the rows, which may then overlap, and
/// `count` must be a multiple of kBlockLanes.
template <bool kAdds = false, class Row>
HWY_INLINE void store_columns(size_t count, const float* vectors, const Row& row) {
  for (size_t next = 0; next < count; next += kBlockLanes) {
    const size_t first = std::min(next, count - kBlockLanes);
    Vec block[kBlockLanes];
    SCHUSS_UNROLL for (size_t i = 0; i < kBlockLanes; ++i) {
      block[i] = load(vectors + (first + i) * kLanes);
    }
    transpose_blocks(block);
    SCHUSS_UNROLL for (size_t i = 0; i < kBlockLanes; ++i) {
      for_each_block(block[i], [&](size_t b, auto values, auto tag) SCHUSS_INLINE_LAMBDA {
        float* to = row(b * kBlockLanes + i) + first;
        hn::StoreU(kAdds ? hn::Add(values, hn::LoadU(tag, to)) : values, tag, to);
      });
    }
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
