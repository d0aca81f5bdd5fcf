#include "schuss/kernels/winograd.h"

#include <array>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using winograd::kSide;
using winograd::Spectrum;
using winograd::Tiling;

// The points are 0, a, -a, b, -b and infinity, where a polynomial's value is its last coefficient.
// These round half as badly as the customary 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kPairs[] = {kA, kB};

constexpr float power(float x, size_t n) { return n == 0 ? 1 : x * power(x, n - 1); }

// The polynomial that is zero at all finite points is x (x^4 - kSum x^2 + kProduct).
constexpr float kSum = kA * kA + kB * kB;
constexpr float kProduct = kA * kA * kB * kB;
// That which is 1 at p alone is kScales[pair] x (x + p) (x^2 - kOthers[pair]).
constexpr float kOthers[] = {kB * kB, kA* kA};
constexpr float kScales[] = {1 / (2 * kA * kA * (kA * kA - kB * kB)),
                             1 / (2 * kB * kB * (kB * kB - kA * kA))};

// a * x + y
HWY_INLINE Vec scaled_sum(float a, Vec x, Vec y) { return hn::MulAdd(splat(a), x, y); }
HWY_INLINE Vec scaled(float a, Vec x) { return hn::Mul(splat(a), x); }

// The four transforms in one dimension, between coefficients c and values v.

template <size_t kTerms>
struct Evaluate {
  static constexpr size_t kIn = kTerms, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&c)[kIn], Vec (&v)[kOut]) {
    v[0] = c[0];
    SCHUSS_UNROLL for (size_t pair = 0; pair < 2; ++pair) {
      Vec halves[] = {c[0], c[1]};  // The even terms, and the odd ones over p.
      SCHUSS_UNROLL for (size_t i = 2; i < kTerms; ++i) {
        halves[i % 2] = scaled_sum(power(kPairs[pair], i - i % 2), c[i], halves[i % 2]);
      }
      v[1 + 2 * pair] = scaled_sum(kPairs[pair], halves[1], halves[0]);
      v[2 + 2 * pair] = hn::NegMulAdd(splat(kPairs[pair]), halves[1], halves[0]);
    }
    v[5] = c[kTerms - 1];
  }
};

template <size_t kTerms>
struct EvaluateAdjoint {
  static constexpr size_t kIn = kSide, kOut = kTerms;
  static HWY_INLINE void apply(const Vec (&v)[kIn], Vec (&c)[kOut]) {
    const Vec at_a[] = {hn::Add(v[1], v[2]), hn::Sub(v[1], v[2])};
    const Vec at_b[] = {hn::Add(v[3], v[4]), hn::Sub(v[3], v[4])};
    c[0] = hn::Add(hn::Add(at_a[0], at_b[0]), v[0]);
    SCHUSS_UNROLL for (size_t i = 1; i < kTerms; ++i) {
      const Vec rest = i + 1 < kTerms ? scaled(power(kB, i), at_b[i % 2])
                                      : scaled_sum(power(kB, i), at_b[i % 2], v[5]);
      c[i] = scaled_sum(power(kA, i), at_a[i % 2], rest);
    }
  }
};

struct Interpolate {
  static constexpr size_t kIn = kSide, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&v)[kIn], Vec (&c)[kOut]) {
    const Vec even[] = {hn::Add(v[1], v[2]), hn::Add(v[3], v[4])};
    const Vec odd[] = {hn::Sub(v[1], v[2]), hn::Sub(v[3], v[4])};
    const auto mix = [](const Vec(&pairs)[2], float a, float b, Vec rest) SCHUSS_INLINE_LAMBDA {
      return scaled_sum(a * kScales[0], pairs[0], scaled_sum(b * kScales[1], pairs[1], rest));
    };
    c[0] = v[0];
    c[1] = mix(odd, -kA * kOthers[0], -kB * kOthers[1], scaled(kProduct, v[5]));
    c[2] = mix(even, -kOthers[0], -kOthers[1], scaled(-kSum / kProduct, v[0]));
    c[3] = mix(odd, kA, kB, scaled(-kSum, v[5]));
    c[4] = mix(even, 1, 1, scaled(1 / kProduct, v[0]));
    c[5] = v[5];
  }
};

struct InterpolateAdjoint {
  static constexpr size_t kIn = kSide, kOut = kSide;
  static HWY_INLINE void apply(const Vec (&c)[kIn], Vec (&v)[kOut]) {
    v[0] = scaled_sum(1 / kProduct, scaled_sum(-kSum, c[2], c[4]), c[0]);
    SCHUSS_UNROLL for (size_t pair = 0; pair < 2; ++pair) {
      const Vec even = scaled(kScales[pair], scaled_sum(-kOthers[pair], c[2], c[4]));
      const Vec odd = scaled_sum(-kOthers[pair], c[1], c[3]);
      v[1 + 2 * pair] = scaled_sum(kScales[pair] * kPairs[pair], odd, even);
      v[2 + 2 * pair] = hn::NegMulAdd(splat(kScales[pair] * kPairs[pair]), odd, even);
    }
    v[5] = scaled_sum(kProduct, c[1], scaled_sum(-kSum, c[3], c[5]));
  }
};

// Transforms each line that `read(i, line)` gives, and then across those lines, for `write(j,
// line)`.
template <class Transform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vec in[Transform::kIn];
  Vec out[Transform::kOut];
  Vec half_done[Transform::kIn][Transform::kOut];
  SCHUSS_UNROLL for (size_t i = 0; i < Transform::kIn; ++i) {
    read(i, in);
    Transform::apply(in, half_done[i]);
  }
  SCHUSS_UNROLL for (size_t j = 0; j < Transform::kOut; ++j) {
    SCHUSS_UNROLL for (size_t i = 0; i < Transform::kIn; ++i) in[i] = half_done[i][j];
    Transform::apply(in, out);
    write(j, out);
  }
}

// One vector of channels of one tile. Coordinates in the padding wrap round to beyond the image.
struct Place {
  const Tiling& tiling;
  size_t top;
  size_t left;
  size_t channel;
  size_t corner;    // In the images.
  float* spectral;  // At the first point.

  // Calls `visit(x, index in the images)` for each pixel of the tile's row that is in the image.
  template <size_t kCount, class Visit>
  HWY_INLINE void for_each_pixel(size_t y, const Visit& visit) const {
    if (top + y >= tiling.height) return;
    size_t index = corner + y * tiling.width * tiling.channels;
    SCHUSS_UNROLL for (size_t x = 0; x < kCount; ++x, index += tiling.channels) {
      if (HWY_LIKELY(left + x < tiling.width)) visit(x, index);
    }
  }
};

// Calls `visit(place, memory)` for each place.
template <class Visit>
HWY_INLINE void for_each_place(const Tiling t, const Spectrum spectrum, const Visit& visit) {
  size_t across = spectrum.first % t.across;
  size_t down = spectrum.first / t.across % t.down;
  size_t image = spectrum.first / t.across / t.down;
  for (size_t row = 0; row < spectrum.count; ++row) {
    const size_t top = down * t.step - t.pad;
    const size_t left = across * t.step - t.pad;
    const size_t corner = ((image * t.height + top) * t.width + left) * t.channels;
    for_each_vector(t.channels, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      float* spectral = spectrum.matrix.data + c * spectrum.matrix.height + row * kLanes;
      visit(Place{t, top, left, c, corner + c, spectral}, memory);
    });
    if (++across < t.across) continue;
    across = 0;
    if (++down < t.down) continue;
    down = 0;
    ++image;
  }
}

template <class Transform>
HWY_NOINLINE void to_spectrum(const Tiling& tiling, const float* images, const Spectrum& to) {
  const size_t stride = to.point_stride;
  for_each_place(tiling, to, [=](Place at, auto memory) SCHUSS_INLINE_LAMBDA {
    transform_square<Transform>(
        [&](size_t y, auto& row) SCHUSS_INLINE_LAMBDA {
          SCHUSS_UNROLL for (Vec& value : row) value = zero();
          at.for_each_pixel<Transform::kIn>(y, [&](size_t x, size_t index) SCHUSS_INLINE_LAMBDA {
            row[x] = memory.load(images + index);
          });
        },
        [&](size_t /*x*/, const auto& column) SCHUSS_INLINE_LAMBDA {
          SCHUSS_UNROLL for (const Vec& value : column) {
            store(value, at.spectral);
            at.spectral += stride;
          }
        });
  });
}

template <class Transform>
HWY_NOINLINE void from_spectrum(const Tiling& tiling, const Spectrum& from, const float* bias,
                                float* images) {
  const size_t stride = from.point_stride;
  for_each_place(tiling, from, [=](Place at, auto memory) SCHUSS_INLINE_LAMBDA {
    transform_square<Transform>(
        [&](size_t /*x*/, auto& column) SCHUSS_INLINE_LAMBDA {
          SCHUSS_UNROLL for (Vec& value : column) {
            value = load(at.spectral);
            at.spectral += stride;
          }
        },
        [&](size_t y, auto& row) SCHUSS_INLINE_LAMBDA {
          // All loads come first, since one that overlaps a masked store would wait for it.
          at.for_each_pixel<Transform::kOut>(y, [&](size_t x, size_t index) SCHUSS_INLINE_LAMBDA {
            row[x] =
                hn::Add(row[x], memory.load(bias != nullptr ? bias + at.channel : images + index));
          });
          at.for_each_pixel<Transform::kOut>(y, [&](size_t x, size_t index) SCHUSS_INLINE_LAMBDA {
            memory.store(row[x], images + index);
          });
        });
  });
}

}  // namespace

void evaluate(const Tiling& tiling, const float* images, const Spectrum& to) {
  static constexpr std::array kBySide = {to_spectrum<Evaluate<2>>, to_spectrum<Evaluate<3>>,
                                         to_spectrum<Evaluate<4>>, to_spectrum<Evaluate<5>>};
  kBySide[tiling.step - 2](tiling, images, to);
}

void evaluate_adjoint(const Tiling& tiling, const Spectrum& from, const float* bias,
                      float* images) {
  static constexpr std::array kBySide = {
      from_spectrum<EvaluateAdjoint<2>>, from_spectrum<EvaluateAdjoint<3>>,
      from_spectrum<EvaluateAdjoint<4>>, from_spectrum<EvaluateAdjoint<5>>};
  kBySide[tiling.step - 2](tiling, from, bias, images);
}

void interpolate(const Tiling& tiling, const Spectrum& from, float* images) {
  from_spectrum<Interpolate>(tiling, from, nullptr, images);
}

void interpolate_adjoint(const Tiling& tiling, const float* images, const Spectrum& to) {
  to_spectrum<InterpolateAdjoint>(tiling, images, to);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

void winograd::evaluate(const Tiling& tiling, const float* images, const Spectrum& to) {
  SCHUSS_KERNEL(evaluate)(tiling, images, to);
}

void winograd::evaluate_adjoint(const Tiling& tiling, const Spectrum& from, const float* bias,
                                float* images) {
  SCHUSS_KERNEL(evaluate_adjoint)(tiling, from, bias, images);
}

void winograd::interpolate(const Tiling& tiling, const Spectrum& from, float* images) {
  SCHUSS_KERNEL(interpolate)(tiling, from, images);
}

void winograd::interpolate_adjoint(const Tiling& tiling, const float* images, const Spectrum& to) {
  SCHUSS_KERNEL(interpolate_adjoint)(tiling, images, to);
}

}  // namespace schuss::kernels
#endif
