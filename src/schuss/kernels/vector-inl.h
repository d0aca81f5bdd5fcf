// What all kernels share. Highway includes this once for each instruction set.
#if defined(SCHUSS_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_VECTOR_INL_H
#undef SCHUSS_KERNELS_VECTOR_INL_H
#else
#define SCHUSS_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

// Unrolls a loop over a register tile completely, so that the tile's array lives in registers.
#define SCHUSS_UNROLL _Pragma("GCC unroll 32")
#define SCHUSS_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;
using Doubles = hn::ScalableTag<double>;
using DoubleVec = hn::Vec<Doubles>;

inline constexpr Floats kFloats;
inline constexpr Ints kInts;
inline constexpr Doubles kDoubles;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr size_t kDoubleLanes = hn::MaxLanes(kDoubles);
inline constexpr size_t kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
inline constexpr bool kHasMaskedMemory = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

HWY_INLINE Vec zero() { return hn::Zero(kFloats); }
HWY_INLINE Vec splat(float x) { return hn::Set(kFloats, x); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec v, float* to) { hn::StoreU(v, kFloats, to); }
HWY_INLINE float sum_lanes(Vec v) { return hn::GetLane(hn::SumOfLanes(kFloats, v)); }
HWY_INLINE DoubleVec real(double x) { return hn::Set(kDoubles, x); }

/// Loads and stores whole vectors.
struct Whole {
  HWY_INLINE Vec load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void store(Vec v, float* to) const { hn::StoreU(v, kFloats, to); }
};

/// Loads and stores the first `count` lanes, and touches no memory beyond them. The other lanes
/// load as zero.
class Part {
 public:
  HWY_INLINE explicit Part(size_t count) : mask_(hn::FirstN(kFloats, count)), count_(count) {}

  HWY_INLINE Vec load(const float* from) const {
    if constexpr (kHasMaskedMemory) return hn::MaskedLoad(mask_, kFloats, from);
    if (count_ == kLanes) return hn::LoadU(kFloats, from);
    float lanes[kLanes] = {};
    for (size_t i = 0; i + 1 < kLanes; ++i) lanes[i] = i < count_ ? from[i] : 0;
    return hn::LoadU(kFloats, lanes);
  }

  HWY_INLINE void store(Vec v, float* to) const {
    if constexpr (kHasMaskedMemory) return hn::BlendedStore(v, mask_, kFloats, to);
    if (count_ == kLanes) return hn::StoreU(v, kFloats, to);
    float lanes[kLanes];
    hn::StoreU(v, kFloats, lanes);
    for (size_t i = 0; i + 1 < kLanes; ++i) {
      if (i < count_) to[i] = lanes[i];
    }
  }

 private:
  hn::Mask<Floats> mask_;
  size_t count_;
};

/// Calls `body(i, memory)` for i = 0, kLanes, ... below `count`. `memory` is a Whole, or a Part for
/// what is left at the end.
template <class Body>
HWY_INLINE void for_each_vector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole());
  if (i < count) body(i, Part(count - i));
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
