#include "schuss/kernels/pooled_convolution.h"

#include <bit>

#include "schuss/base/buffer.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/pooled_convolution.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kQuad = 4;
constexpr size_t kTapTile = PooledConvolution::kTapTile;

// A winner is kept as the byte shuffle that picks it from its quad.
HWY_INLINE Vec shuffle_for(size_t place) {
  return splat(std::bit_cast<float>(static_cast<std::uint32_t>(0x03020100 + 0x04040404 * place)));
}

HWY_INLINE Vec pick(const float* quad, Vec shuffle) {
#if HWY_TARGET == HWY_SCALAR
  return splat(quad[std::bit_cast<std::uint32_t>(hn::GetLane(shuffle)) % 256 / sizeof(float)]);
#else
  return hn::BitCast(kFloats,
                     hn::TableLookupBytes(hn::BitCast(kInts, hn::LoadDup128(kFloats, quad)),
                                          hn::BitCast(kInts, shuffle)));
#endif
}

const float* padded_rows(const PooledConvolution& p, const float* image, size_t first, size_t count,
                         float* room) {
  const Window& w = p.window;
  const size_t line = w.width * w.channels;
  if (w.pad == 0) return image + first * line;
  std::fill_n(room, count * p.line, 0.0F);
  for (size_t y = std::max(first, w.pad); y < std::min(first + count, w.pad + w.height); ++y) {
    std::copy_n(image + (y - w.pad) * line, line, room + (y - first) * p.line + w.pad * w.channels);
  }
  return room;
}

// Makes each band's quads in `scratch`, and calls `use(first pixel, pixels)`.
template <class Use>
HWY_INLINE void for_each_band(const PooledConvolution& p, const float* image, float* scratch,
                              const Use& use) {
  const Window& w = p.window;
  const size_t right = w.stride * w.channels;
  const size_t down = w.stride * p.line;
  for (size_t y = 0; y < p.height; y += p.band_rows) {
    const size_t rows = std::min(p.band_rows, p.height - y);
    const size_t lines = (2 * rows - 1) * w.stride + w.size;
    const float* from =
        padded_rows(p, image, 2 * y * w.stride, lines, scratch + kQuad * p.band_floats);
    for (size_t i = 0, end = lines * p.line - down - right; i < end; i += kLanes) {
      hn::StoreInterleaved4(load(from + i), load(from + i + right), load(from + i + down),
                            load(from + i + down + right), kFloats, scratch + kQuad * i);
    }
    use(y * p.width, rows * p.width);
  }
}

struct Forward {
  const float* quads;
  size_t pixels;
  const float* filters;
  const float* bias;
  float* pooled;
  float* chosen;
};

// The outputs from `first`, for a band. Past the last pixel, a tile repeats it.
template <size_t kVectors>
HWY_NOINLINE void pool_panel(const PooledConvolution& p, const Forward band, size_t first) {
  constexpr size_t kPixels = (kRegisters - 4) / (kQuad * kVectors);
  const size_t outputs = p.outputs;
  const size_t pitch = p.pitch;
  const std::int32_t* const taps = p.tap_offsets.data();
  const std::int32_t* const taps_end = taps + p.taps;
  const Part last(std::min(kLanes, outputs - first - (kVectors - 1) * kLanes));
  for (size_t pixel = 0; pixel < band.pixels; pixel += kPixels) {
    const float* quads[kPixels];
    Vec sums[kPixels * kQuad][kVectors];
    SCHUSS_UNROLL for (size_t r = 0; r < kPixels; ++r) {
      quads[r] = band.quads + p.pixel_offsets[std::min(pixel + r, band.pixels - 1)];
    }
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Vec bias =
          (v + 1 < kVectors ? Part(kLanes) : last).load(band.bias + first + v * kLanes);
      SCHUSS_UNROLL for (auto& row : sums) row[v] = bias;
    }
    const float* weights = band.filters + first;
    const std::int32_t* tap = taps;
    do {
      add_outer_product(sums, weights, [&, at = *tap](size_t r) SCHUSS_INLINE_LAMBDA {
        return splat((quads[r / kQuad] + at)[r % kQuad]);
      });
      weights += pitch;
    } while (++tap != taps_end);

    SCHUSS_UNROLL for (size_t r = 0; r < kPixels; ++r) {
      Vec largest[kVectors];
      Vec winner[kVectors];
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        largest[v] = sums[r * kQuad][v];
        winner[v] = shuffle_for(0);
        SCHUSS_UNROLL for (size_t place = 1; place < kQuad; ++place) {
          const Vec value = sums[r * kQuad + place][v];
          winner[v] = hn::IfThenElse(hn::Gt(value, largest[v]), shuffle_for(place), winner[v]);
          largest[v] = hn::Max(largest[v], value);
        }
      }
      const size_t out = std::min(pixel + r, band.pixels - 1) * outputs + first;
      store_row(largest, last, band.pooled + out);
      if (band.chosen != nullptr) store_row(winner, last, band.chosen + out);
    }
  }
}

}  // namespace

void convolve_and_pool(const PooledConvolution& p, const float* filters, const float* bias,
                       const float* image, float* pooled, float* chosen, float* scratch) {
  for_each_band(p, image, scratch, [&](size_t pixel, size_t pixels) SCHUSS_INLINE_LAMBDA {
    const size_t out = pixel * p.outputs;
    const Forward band = {scratch, pixels,       filters,
                          bias,    pooled + out, chosen != nullptr ? chosen + out : nullptr};
    // With sixteen registers, three vectors by one pixel fill them best.
    constexpr size_t kWidest = kRegisters == 32 ? 2 : 3;
    size_t first = 0;
    for (; first + (kWidest - 1) * kLanes < p.outputs; first += kWidest * kLanes) {
      pool_panel<kWidest>(p, band, first);
    }
    if (first + kLanes < p.outputs) return pool_panel<2>(p, band, first);
    if (first < p.outputs) pool_panel<1>(p, band, first);
  });
}

void add_pooled_filter_gradient(const PooledConvolution& p, const float* image, const float* dy,
                                const float* chosen, float* gradient, float* scratch) {
  const size_t outputs = p.outputs;
  const std::int32_t* const pixel_offsets = p.pixel_offsets.data();
  for_each_band(p, image, scratch, [&](size_t pixel, size_t pixels) SCHUSS_INLINE_LAMBDA {
    for_each_vector(outputs, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      for (size_t tap = 0; tap < p.taps; tap += kTapTile) {
        float* const to = gradient + tap * p.pitch + c;
        const float* quads[kTapTile];
        Vec sums[kTapTile];
        SCHUSS_UNROLL for (size_t t = 0; t < kTapTile; ++t) {
          quads[t] = scratch + p.tap_offsets[tap + t];
          sums[t] = load(to + t * p.pitch);
        }
        for (size_t i = 0, out = pixel * outputs + c; i < pixels; ++i, out += outputs) {
          const Vec slope = memory.load(dy + out);
          const Vec shuffle = memory.load(chosen + out);
          SCHUSS_UNROLL for (size_t t = 0; t < kTapTile; ++t) {
            sums[t] = hn::MulAdd(slope, pick(quads[t] + pixel_offsets[i], shuffle), sums[t]);
          }
        }
        SCHUSS_UNROLL for (size_t t = 0; t < kTapTile; ++t) store(sums[t], to + t * p.pitch);
      }
    });
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

PooledConvolution::PooledConvolution(const Window& slide, std::size_t channels)
    : window(slide),
      outputs(channels),
      taps(slide.size * slide.run()),
      pitch(round_up(channels, kAlignedFloats)),
      height(slide.out_height() / 2),
      width(slide.out_width() / 2),
      line((slide.width + 2 * slide.pad) * slide.channels) {
  constexpr std::size_t kBandFloats = 1024;  // Its quads take half of a first-level cache.
  const std::size_t step = 2 * window.stride;
  // Bands overlap, so very low ones would be mostly repeats.
  const std::size_t most_rows = divide_up(std::max(kBandFloats / line, window.size), step);
  band_rows = divide_up(height, divide_up(height, most_rows));
  band_floats = round_up((band_rows * step + window.size) * line, kAlignedFloats);
  scratch_floats = 5 * band_floats + kAlignedFloats;  // The quads, and then the padded rows.

  const auto quad_at = [](std::size_t index) { return static_cast<std::int32_t>(4 * index); };
  for (std::size_t i = 0; i < band_rows * width; ++i) {
    pixel_offsets.push_back(quad_at(step * (i / width * line + i % width * window.channels)));
  }
  for (std::size_t i = 0; i < taps; ++i) {
    tap_offsets.push_back(quad_at(i / window.run() * line + i % window.run()));
  }
  tap_offsets.resize(round_up(taps, kTapTile));
}

SCHUSS_DISPATCH(void, convolve_and_pool,
                (const PooledConvolution& plan, const float* filters, const float* bias,
                 const float* image, float* pooled, float* chosen, float* scratch),
                (plan, filters, bias, image, pooled, chosen, scratch))
SCHUSS_DISPATCH(void, add_pooled_filter_gradient,
                (const PooledConvolution& plan, const float* image, const float* dy,
                 const float* chosen, float* gradient, float* scratch),
                (plan, image, dy, chosen, gradient, scratch))

}  // namespace schuss::kernels
#endif
