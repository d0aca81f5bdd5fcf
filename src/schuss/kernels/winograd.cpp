#include "schuss/kernels/winograd.h"

#include <array>

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/winograd_points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using winograd::kSide;
using winograd::Spectrum;
using winograd::Tiling;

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
  static constexpr std::array kBySide = {
      to_spectrum<Evaluate<kSide, 2>>, to_spectrum<Evaluate<kSide, 3>>,
      to_spectrum<Evaluate<kSide, 4>>, to_spectrum<Evaluate<kSide, 5>>};
  kBySide[tiling.step - 2](tiling, images, to);
}

void evaluate_adjoint(const Tiling& tiling, const Spectrum& from, const float* bias,
                      float* images) {
  static constexpr std::array kBySide = {
      from_spectrum<EvaluateAdjoint<kSide, 2>>, from_spectrum<EvaluateAdjoint<kSide, 3>>,
      from_spectrum<EvaluateAdjoint<kSide, 4>>, from_spectrum<EvaluateAdjoint<kSide, 5>>};
  kBySide[tiling.step - 2](tiling, from, bias, images);
}

void interpolate(const Tiling& tiling, const Spectrum& from, float* images) {
  from_spectrum<Interpolate<kSide>>(tiling, from, nullptr, images);
}

void interpolate_adjoint(const Tiling& tiling, const float* images, const Spectrum& to) {
  to_spectrum<InterpolateAdjoint<kSide>>(tiling, images, to);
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
