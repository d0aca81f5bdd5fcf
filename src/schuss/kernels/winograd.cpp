#include "schuss/kernels/winograd.h"

#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

using winograd::kPoints;

// a * x + y
HWY_INLINE Vec scaled_sum(float a, Vec x, Vec y) { return hn::MulAdd(splat(a), x, y); }

template <class Memory>
HWY_INLINE void store_transformed(const Vec (&d)[kPoints], Memory memory, float* to,
                                  size_t stride) {
  const Vec even1 = scaled_sum(-4, d[2], d[4]);
  const Vec odd1 = scaled_sum(-4, d[1], d[3]);
  const Vec even2 = hn::Sub(d[4], d[2]);
  const Vec odd2 = hn::Sub(d[3], d[1]);
  memory.store(scaled_sum(4, d[0], scaled_sum(-5, d[2], d[4])), to);
  memory.store(hn::Add(even1, odd1), to + stride);
  memory.store(hn::Sub(even1, odd1), to + 2 * stride);
  memory.store(scaled_sum(2, odd2, even2), to + 3 * stride);
  memory.store(scaled_sum(-2, odd2, even2), to + 4 * stride);
  memory.store(scaled_sum(4, d[1], scaled_sum(-5, d[3], d[5])), to + 5 * stride);
}

// Output i is the sum of point^i times each product. The last gets that of infinity too.
template <size_t kWidth>
HWY_INLINE void combine_products(const Window w, size_t rows, size_t channels,
                                 const float* products, size_t stride, float* out) {
  const size_t width = w.out_width();
  for (size_t row = 0; row < rows; ++row) {
    for (size_t x = 0; x < width; x += kWidth, products += channels) {
      for_each_vector(channels, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
        Vec m[kPoints];
        SCHUSS_UNROLL for (size_t p = 0; p < kPoints; ++p) m[p] =
            memory.load(products + p * stride + c);
        const Vec ones[] = {hn::Add(m[1], m[2]), hn::Sub(m[1], m[2])};
        const Vec twos[] = {hn::Add(m[3], m[4]), hn::Sub(m[3], m[4])};
        SCHUSS_UNROLL for (size_t i = 0; i < kWidth; ++i) {
          Vec y = scaled_sum(static_cast<float>(1U << i), twos[i % 2], ones[i % 2]);
          if (i == 0) y = hn::Add(y, m[0]);
          if (i == kWidth - 1) y = hn::Add(y, m[5]);
          if (x + i < width) memory.store(y, out + (row * width + x + i) * channels + c);
        }
      });
    }
  }
}

}  // namespace

void transform_weights(const Window& window, size_t point, size_t filter_rows, const float* weights,
                       float* out) {
  constexpr float kAt[] = {0, 1, -1, 2, -2};
  constexpr float kScale[] = {1.0F / 4, -1.0F / 6, -1.0F / 6, 1.0F / 24, 1.0F / 24};
  const Window w = window;
  for (size_t row = 0; row < filter_rows; ++row, weights += w.run(), out += w.channels) {
    for_each_vector(w.channels, [=](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      // The filter is a polynomial, whose value at infinity is its last coefficient.
      Vec value = memory.load(weights + (w.size - 1) * w.channels + c);
      if (point < std::size(kAt)) {
        for (size_t x = w.size - 1; x-- > 0;) {
          value = scaled_sum(kAt[point], value, memory.load(weights + x * w.channels + c));
        }
        value = hn::Mul(value, splat(kScale[point]));
      }
      memory.store(value, out + c);
    });
  }
}

void transform_input(const Window& window, size_t first_row, size_t rows, const float* image,
                     float* strips, size_t point_stride) {
  const Window w = window;
  const size_t tiles = winograd::tile_count(w);
  for (size_t tile = 0; tile < tiles; ++tile) {
    // Coordinates in the padding wrap round to beyond the image.
    const size_t left = tile * winograd::tile_width(w) - w.pad;
    for (size_t y = first_row - w.pad, row = 0; row < rows; ++row, ++y, strips += w.channels) {
      const size_t width = y < w.height ? w.width : 0;
      const size_t start = (y * w.width + left) * w.channels;
      for_each_vector(w.channels, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
        Vec d[kPoints];
        SCHUSS_UNROLL for (size_t i = 0; i < kPoints; ++i) {
          d[i] = left + i < width ? memory.load(&image[start + i * w.channels + c]) : zero();
        }
        store_transformed(d, memory, strips + c, point_stride);
      });
    }
  }
}

void transform_output(const Window& window, size_t rows, size_t channels, const float* products,
                      size_t point_stride, float* out) {
  if (window.size == 3)
    return combine_products<4>(window, rows, channels, products, point_stride, out);
  if (window.size == 4)
    return combine_products<3>(window, rows, channels, products, point_stride, out);
  combine_products<2>(window, rows, channels, products, point_stride, out);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {
namespace {

HWY_EXPORT(transform_weights);
HWY_EXPORT(transform_input);
HWY_EXPORT(transform_output);

}  // namespace

void winograd::transform_weights(const Window& window, std::size_t point, std::size_t filter_rows,
                                 const float* weights, float* out) {
  HWY_DYNAMIC_DISPATCH(transform_weights)(window, point, filter_rows, weights, out);
}

void winograd::transform_input(const Window& window, std::size_t first_row, std::size_t rows,
                               const float* image, float* strips, std::size_t point_stride) {
  HWY_DYNAMIC_DISPATCH(transform_input)(window, first_row, rows, image, strips, point_stride);
}

void winograd::transform_output(const Window& window, std::size_t rows, std::size_t channels,
                                const float* products, std::size_t point_stride, float* out) {
  HWY_DYNAMIC_DISPATCH(transform_output)(window, rows, channels, products, point_stride, out);
}

}  // namespace schuss::kernels
#endif
