#include "schuss/kernels/pixels.h"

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

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

void mix_rows(const uint8_t* rows, size_t width, std::span<const float> weights, float* out) {
  SCHUSS_KERNEL(mix_bytes)(rows, width, weights, out);
}

void mix_rows(const uint16_t* rows, size_t width, std::span<const float> weights, float* out) {
  SCHUSS_KERNEL(mix_words)(rows, width, weights, out);
}

}  // namespace schuss::kernels
#endif
