#include "schuss/kernels/pixels.h"

#include <bit>
#include <cstring>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/pixels.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

template <class Sample>
HWY_INLINE void mix_samples(const Sample* rows, size_t width, std::span<const float> weights,
                            float* out) {
  for_each_vector(width, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    Vec sum = zero();
    for (size_t k = 0; k < weights.size(); ++k) {
      const auto samples = hn::LoadU(hn::Rebind<Sample, Floats>(), rows + k * width + i);
      sum =
          hn::MulAdd(splat(weights[k]), hn::ConvertTo(kFloats, hn::PromoteTo(kInts, samples)), sum);
    }
    memory.store(sum, out + i);
  });
}

void mix_bytes(const uint8_t* rows, size_t width, std::span<const float> weights, float* out) {
  mix_samples(rows, width, weights, out);
}

void mix_words(const uint16_t* rows, size_t width, std::span<const float> weights, float* out) {
  mix_samples(rows, width, weights, out);
}

void mix_levels(const float* rows, size_t width, std::span<const int32_t> weights, float* out) {
  for_each_vector(width, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
    IntVec sum = hn::Set(kInts, 1 << (kWeightBits - 1));
    for (size_t k = 0; k < weights.size(); ++k) {
      const IntVec levels = hn::NearestInt(load(rows + k * width + i));
      sum = hn::Add(sum, hn::Mul(hn::Set(kInts, weights[k]), levels));
    }
    const Vec level = hn::ConvertTo(kFloats, hn::ShiftRight<kWeightBits>(sum));
    memory.store(hn::Min(hn::Max(level, zero()), splat(255)), out + i);
  });
}

// Each byte is stored less a prediction from its neighbours. A pixel depends on the one before it,
// so the lanes hold its bytes.
template <size_t kPixelBytes>
void unfilter_pixels(int filter, const uint8_t* in, const uint8_t* above, size_t size,
                     uint8_t* out) {
  const hn::CappedTag<int16_t, std::bit_ceil(kPixelBytes)> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  using Pixel = hn::Vec<decltype(d)>;
  const auto add = [&](const auto& predict) SCHUSS_INLINE_LAMBDA {
    for (size_t first = 0; first < kPixelBytes; first += hn::Lanes(d)) {
      Pixel left = hn::Zero(d);
      Pixel corner = left;
      for (size_t i = first; i < size; i += kPixelBytes) {
        const Pixel up = hn::PromoteTo(d, hn::LoadU(bytes, above + i));
        const Pixel difference = hn::PromoteTo(d, hn::LoadU(bytes, in + i));
        left = hn::And(hn::Add(difference, predict(left, up, corner)), hn::Set(d, 255));
        hn::StoreU(hn::DemoteTo(bytes, left), bytes, out + i);
        corner = up;
      }
    }
  };
  if (filter == 1) return add([](Pixel left, Pixel, Pixel) SCHUSS_INLINE_LAMBDA { return left; });
  if (filter == 2) return add([](Pixel, Pixel up, Pixel) SCHUSS_INLINE_LAMBDA { return up; });
  if (filter == 3) {
    return add([](Pixel left, Pixel up, Pixel)
                   SCHUSS_INLINE_LAMBDA { return hn::ShiftRight<1>(hn::Add(left, up)); });
  }
  // The Paeth predictor is the neighbour nearest to left + up - corner.
  add([](Pixel left, Pixel up, Pixel corner) SCHUSS_INLINE_LAMBDA {
    const Pixel rise = hn::Sub(up, corner);
    const Pixel run = hn::Sub(left, corner);
    const Pixel side = hn::IfThenElse(hn::Lt(hn::Abs(run), hn::Abs(rise)), up, left);
    const Pixel from_side = hn::Min(hn::Abs(run), hn::Abs(rise));
    return hn::IfThenElse(hn::Lt(hn::Abs(hn::Add(rise, run)), from_side), corner, side);
  });
}

void unfilter_row(const uint8_t* stored, const uint8_t* above, size_t pixel_bytes, size_t size,
                  uint8_t* out) {
  const int filter = stored[0];
  const uint8_t* in = stored + 1;
  if (filter == 0) {
    std::memcpy(out, in, size);
    return;
  }
  if (pixel_bytes == 1) return unfilter_pixels<1>(filter, in, above, size, out);
  if (pixel_bytes == 2) return unfilter_pixels<2>(filter, in, above, size, out);
  if (pixel_bytes == 3) return unfilter_pixels<3>(filter, in, above, size, out);
  if (pixel_bytes == 4) return unfilter_pixels<4>(filter, in, above, size, out);
  if (pixel_bytes == 6) return unfilter_pixels<6>(filter, in, above, size, out);
  unfilter_pixels<8>(filter, in, above, size, out);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, unfilter_row,
                (const uint8_t* stored, const uint8_t* above, size_t pixel_bytes, size_t size,
                 uint8_t* out),
                (stored, above, pixel_bytes, size, out))

SCHUSS_DISPATCH(void, mix_levels,
                (const float* rows, size_t width, std::span<const int32_t> weights, float* out),
                (rows, width, weights, out))

void mix_rows(const uint8_t* rows, size_t width, std::span<const float> weights, float* out) {
  SCHUSS_KERNEL(mix_bytes)(rows, width, weights, out);
}

void mix_rows(const uint16_t* rows, size_t width, std::span<const float> weights, float* out) {
  SCHUSS_KERNEL(mix_words)(rows, width, weights, out);
}

}  // namespace schuss::kernels
#endif
