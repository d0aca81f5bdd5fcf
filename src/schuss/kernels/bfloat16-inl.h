// AVX-512's bfloat16 instructions. Highway 1.0 lacks them, and as assembly they need no target of
// their own. For other instruction sets they are traps, since has_bfloat16 is then false.
#if defined(SCHUSS_KERNELS_BFLOAT16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_BFLOAT16_INL_H
#undef SCHUSS_KERNELS_BFLOAT16_INL_H
#else
#define SCHUSS_KERNELS_BFLOAT16_INL_H
#endif

#include "schuss/kernels/precision.h"
#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

/// Kernels are instantiated for this, so that other instruction sets get no second copy.
inline constexpr Precision kReduced =
    HWY_TARGET == HWY_AVX3 ? Precision::kBfloat16 : Precision::kFloat32;

#if HWY_TARGET == HWY_AVX3
/// Rounds the values of `low` and then `high`, and puts each two neighbours in one lane.
HWY_INLINE Vec pair_neighbours(Vec low, Vec high) {
  Vec pairs;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs.raw) : "v"(low.raw), "v"(high.raw));
  return pairs;
}

/// Each lane gets that lane of both.
HWY_INLINE Vec pair_lanes(Vec first, Vec second) {
  const IntVec lane = hn::Iota(kInts, 0);
  const IntVec order = hn::Or(lane, hn::ShiftLeft<16>(hn::Add(lane, hn::Set(kInts, 16))));
  const IntVec halves = hn::BitCast(kInts, pair_neighbours(first, second));
  return hn::BitCast(kFloats, IntVec{_mm512_permutexvar_epi16(order.raw, halves.raw)});
}

HWY_INLINE Vec add_pair_products(Vec a, Vec b, Vec sum) {
  asm("vdpbf16ps %1, %2, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#else
HWY_INLINE Vec pair_neighbours(Vec /*low*/, Vec /*high*/) { __builtin_trap(); }
HWY_INLINE Vec pair_lanes(Vec /*first*/, Vec /*second*/) { __builtin_trap(); }
HWY_INLINE Vec add_pair_products(Vec /*a*/, Vec /*b*/, Vec /*sum*/) { __builtin_trap(); }
#endif

template <Precision kPrecision>
HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
  return kPrecision == Precision::kFloat32 ? hn::MulAdd(a, b, sum) : add_pair_products(a, b, sum);
}

/// Up to kLanes values from `first`, of `count` in all. The other lanes are zero.
HWY_INLINE Vec load_up_to(const float* values, size_t first, size_t count) {
  if (first + kLanes <= count) return load(values + first);
  return first < count ? Part(count - first).load(values + first) : zero();
}

/// The pairs from `first`, of `count` values in all.
HWY_INLINE Vec load_pairs(const float* values, size_t first, size_t count) {
  return pair_neighbours(load_up_to(values, 2 * first, count),
                         load_up_to(values, 2 * first + kLanes, count));
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
