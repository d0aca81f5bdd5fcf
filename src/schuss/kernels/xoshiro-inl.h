// The xoshiro generators (Blackman and Vigna 2021), one in each lane.
#if defined(SCHUSS_KERNELS_XOSHIRO_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHUSS_KERNELS_XOSHIRO_INL_H
#undef SCHUSS_KERNELS_XOSHIRO_INL_H
#else
#define SCHUSS_KERNELS_XOSHIRO_INL_H
#endif

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

/// Advances the four words of state at `state[k] + first`. The shift and the rotation to the right
/// depend on the size of a word. Returns `output(first word, last word)` of the old state.
template <int kShift, int kRotation, class Tag, class State, class Output>
HWY_INLINE hn::Vec<Tag> xoshiro_next(Tag words, State& state, size_t first, const Output& output) {
  const auto a = hn::Load(words, state[0] + first);
  const auto b = hn::Load(words, state[1] + first);
  const auto c = hn::Xor(hn::Load(words, state[2] + first), a);
  const auto d = hn::Load(words, state[3] + first);
  const auto e = hn::Xor(d, b);
  hn::Store(hn::Xor(a, e), words, state[0] + first);
  hn::Store(hn::Xor(b, c), words, state[1] + first);
  hn::Store(hn::Xor(c, hn::ShiftLeft<kShift>(b)), words, state[2] + first);
  hn::Store(hn::RotateRight<kRotation>(e), words, state[3] + first);
  return output(a, d);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
