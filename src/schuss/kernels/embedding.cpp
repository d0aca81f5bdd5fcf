#include "schuss/kernels/embedding.h"

#include "schuss/base/buffer.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/embedding.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

constexpr hn::CappedTag<float, kEmbeddingWidth> kRow;
constexpr size_t kRowLanes = hn::MaxLanes(kRow);

void find_places(const Places& places, const float* x, std::int32_t* rows, float* fractions) {
  const Places p = places;
  for_each_vector(p.count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    const Vec given = memory.load(x + i);
    const auto present = hn::Eq(given, given);
    const Vec value = hn::IfThenElseZero(present, given);
    const auto ramp = [&](size_t k) SCHUSS_INLINE_LAMBDA {
      const size_t at = k * p.stride + i;
      return hn::Clamp(hn::Mul(hn::Sub(value, load(p.knots + at)), load(p.slopes + at)), zero(),
                       splat(1));
    };
    Vec place = hn::Mul(load(p.direct + i), hn::Max(value, zero()));
    for (size_t k = 0; k < p.depths[i / kAlignedFloats]; k += 2)
      place = hn::Add(place, hn::Add(ramp(k), ramp(k + 1)));
    const Vec last = load(p.last + i);  // This comparison also catches NaN.
    place =
        hn::IfThenElse(present, hn::IfThenElse(hn::Lt(place, last), place, last), load(p.gap + i));
    const IntVec whole = hn::ConvertTo(kInts, place);
    hn::StoreU(hn::Add(whole, hn::LoadU(kInts, p.first + i)), kInts, rows + i);
    store(hn::Sub(place, hn::ConvertTo(kFloats, whole)), fractions + i);
  });
}

void look_up(const Lookups& lookups, const float* table, float* out) {
  const Lookups l = lookups;
  for (size_t j = 0; j < l.count; ++j) {
    const float* const row = table + kEmbeddingWidth * static_cast<size_t>(l.rows[j]);
    for (size_t i = 0; i < kEmbeddingWidth; i += kRowLanes) {
      const auto low = hn::LoadU(kRow, row + i);
      const auto rise = hn::Sub(hn::LoadU(kRow, row + kEmbeddingWidth + i), low);
      hn::StoreU(hn::MulAdd(hn::Set(kRow, l.fractions[j]), rise, low), kRow, out + l.starts[j] + i);
    }
  }
}

void add_lookup_gradient(const Lookups& lookups, const float* gradient, float* table) {
  const Lookups l = lookups;
  for (size_t j = 0; j < l.count; ++j) {
    float* const row = table + kEmbeddingWidth * static_cast<size_t>(l.rows[j]);
    for (size_t i = 0; i < kEmbeddingWidth; i += kRowLanes) {
      const auto whole = hn::LoadU(kRow, gradient + l.starts[j] + i);
      const auto upper = hn::Mul(hn::Set(kRow, l.fractions[j]), whole);
      float* const next = row + kEmbeddingWidth + i;
      hn::StoreU(hn::Add(hn::LoadU(kRow, row + i), hn::Sub(whole, upper)), kRow, row + i);
      hn::StoreU(hn::Add(hn::LoadU(kRow, next), upper), kRow, next);
    }
  }
}

namespace {

// For some vectors of each row's sums, which stay in registers.
template <size_t kVectors, class Memory>
HWY_INLINE void follow_in_columns(const InputChanges walk, const float* weights, size_t width,
                                  float* sums, Memory memory) {
  Vec running[kVectors];
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) running[v] = memory.load(sums + v * kLanes);
  for (const InputChange change : walk.changes) {
    for (size_t input = change.first; input < change.first + change.count; ++input) {
      const Vec rise = splat(walk.to[input] - walk.from[input]);
      const float* const row = weights + input * width;
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        running[v] = hn::MulAdd(rise, memory.load(row + v * kLanes), running[v]);
      }
    }
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      memory.store(running[v], sums + change.row * width + v * kLanes);
    }
  }
}

}  // namespace

void follow_changes(const InputChanges& walk, const float* weights, size_t width, float* sums) {
  constexpr size_t kVectors = 4;
  size_t done = 0;
  for (; done + kVectors * kLanes <= width; done += kVectors * kLanes)
    follow_in_columns<kVectors>(walk, weights + done, width, sums + done, Whole());
  for_each_vector(width - done, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    follow_in_columns<1>(walk, weights + done + i, width, sums + done + i, memory);
  });
}

// A draw is a multiply-xorshift hash of the key and the value's index.
void relu_with_dropout(float* x, size_t count, float chance, std::uint32_t key) {
  const hn::RebindToUnsigned<Floats> words;
  const auto keys = hn::Set(words, key);
  const auto indices = hn::Iota(words, 0);
  const IntVec least = hn::Set(kInts, static_cast<std::int32_t>(chance * 0x1p31F));
  const Vec factor = splat(1 / (1 - chance));
  for_each_vector(count, [&](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    auto bits = hn::Add(keys, hn::Add(indices, hn::Set(words, static_cast<std::uint32_t>(i))));
    bits = hn::Mul(bits, hn::Set(words, 0x9E3779B1U));
    bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<15>(bits)), hn::Set(words, 0x85EBCA6BU));
    const auto dropped = hn::Lt(hn::BitCast(kInts, hn::ShiftRight<1>(bits)), least);
    const Vec value = hn::Mul(hn::Max(zero(), memory.load(x + i)), factor);
    memory.store(hn::IfThenZeroElse(hn::RebindMask(kFloats, dropped), value), x + i);
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, find_places,
                (const Places& places, const float* x, std::int32_t* rows, float* fractions),
                (places, x, rows, fractions))
SCHUSS_DISPATCH(void, look_up, (const Lookups& lookups, const float* table, float* out),
                (lookups, table, out))
SCHUSS_DISPATCH(void, add_lookup_gradient,
                (const Lookups& lookups, const float* gradient, float* table),
                (lookups, gradient, table))
SCHUSS_DISPATCH(void, follow_changes,
                (const InputChanges& walk, const float* weights, std::size_t width, float* sums),
                (walk, weights, width, sums))
SCHUSS_DISPATCH(void, relu_with_dropout,
                (float* x, std::size_t count, float chance, std::uint32_t key),
                (x, count, chance, key))

}  // namespace schuss::kernels
#endif
