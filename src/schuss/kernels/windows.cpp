#include "schuss/kernels/windows.h"

#include <limits>

#include "schuss/base/buffer.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/windows.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {
namespace {

// Of `count` steps from `start` in padded coordinates, those from `first` to `end` are in the
// image.
struct Inside {
  size_t first;
  size_t end;
  size_t in_image;  // Where step `first` is.

  HWY_INLINE Inside(size_t start, size_t count, size_t pad, size_t length)
      : first(std::min(count, pad - std::min(pad, start))),
        end(std::max(first, std::min(count, pad + length - std::min(pad + length, start)))),
        in_image(first < end ? start + first - pad : 0) {}
  size_t count() const { return end - first; }
};

// Copies runs in whole vectors of type `Tag`. What spills past a run is overwritten by the next.
template <class Tag>
HWY_INLINE void copy_runs(size_t rows, size_t run, const float* from, size_t from_stride,
                          float* to) {
  constexpr Tag kTag;
  if (run <= hn::MaxLanes(kTag)) {
    for (; rows > 0; --rows, from += from_stride, to += run)
      hn::StoreU(hn::LoadU(kTag, from), kTag, to);
    return;
  }
  for (; rows > 0; --rows, from += from_stride, to += run) {
    for (size_t i = 0; i < run; i += hn::MaxLanes(kTag))
      hn::StoreU(hn::LoadU(kTag, from + i), kTag, to + i);
  }
}

HWY_INLINE void clear(float* to, size_t count) {
  for_each_vector(
      count, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA { memory.store(zero(), to + i); });
}

// Calls `visit(pooled index, memory, for_each_tap)` for each vector of channels of each window.
// `for_each_tap(f)` calls `f(image index, place in the window)`. A kSize above 0 promises that size
// and no padding, which unrolls the taps.
template <size_t kSize, class Visit>
HWY_INLINE void visit_windows_of(const Window w, const Visit visit) {
  const size_t out_height = w.out_height();
  const size_t out_width = w.out_width();
  const size_t line = w.width * w.channels;
  for (size_t y = 0; y < out_height; ++y) {
    const Inside rows(y * w.stride, w.size, w.pad, w.height);
    for_each_vector(w.channels, [&](size_t c, auto memory) SCHUSS_INLINE_LAMBDA {
      for (size_t x = 0; x < out_width; ++x) {
        visit((y * out_width + x) * w.channels + c, memory, [&](auto tap) SCHUSS_INLINE_LAMBDA {
          if constexpr (kSize > 0) {
            const size_t corner = (y * line + x * w.channels) * w.stride + c;
            SCHUSS_UNROLL for (size_t i = 0; i < kSize * kSize; ++i) {
              tap(corner + i / kSize * line + i % kSize * w.channels, splat(static_cast<float>(i)));
            }
          } else {
            const Inside columns(x * w.stride, w.size, w.pad, w.width);
            const size_t corner = rows.in_image * line + columns.in_image * w.channels + c;
            Vec place = zero();
            for (size_t i = 0; i < rows.count(); ++i) {
              for (size_t j = 0; j < columns.count(); ++j) {
                tap(corner + i * line + j * w.channels, place);
                place = hn::Add(place, splat(1));
              }
            }
          }
        });
      }
    });
  }
}

template <class Visit>
HWY_INLINE void visit_windows(const Window& w, const Visit visit) {
  if (w.size == 2 && w.pad == 0) return visit_windows_of<2>(w, visit);
  visit_windows_of<0>(w, visit);
}

// Hands each window's gradient back to its taps, as `share(pooled index, memory)(place)`.
template <class ShareOut>
HWY_INLINE void spread_gradient(const Window& w, float* image, const ShareOut share) {
  const bool tiles =
      w.stride == w.size && w.pad == 0 && w.height % w.size == 0 && w.width % w.size == 0;
  const bool overlaps = w.stride < w.size;
  if (!tiles) clear(image, w.height * w.width * w.channels);
  visit_windows(w, [=](size_t out, auto memory, auto for_each_tap) SCHUSS_INLINE_LAMBDA {
    const auto share_at = share(out, memory);
    for_each_tap([&](size_t in, Vec place) SCHUSS_INLINE_LAMBDA {
      const Vec part = share_at(place);
      memory.store(overlaps ? hn::Add(part, memory.load(image + in)) : part, image + in);
    });
  });
}

}  // namespace

void unfold(const Window& window, size_t first_row, size_t rows, const float* image,
            float* strips) {
  const Window w = window;
  const size_t run = w.run();
  const size_t line = w.width * w.channels;
  const Inside down(first_row, rows, w.pad, w.height);
  for (size_t x = 0, strip_count = w.out_width(); x < strip_count; ++x, strips += rows * run) {
    const Inside across(x * w.stride, w.size, w.pad, w.width);
    const float* from = image + down.in_image * line + across.in_image * w.channels;
    float* to = strips + down.first * run;
    if (across.count() == w.size) {
      clear(strips, down.first * run);
      // Whole vectors must not read past the image, where another thread may be writing.
      const auto room = static_cast<size_t>(image + w.height * line - from);
      size_t whole = down.count();
      while (whole > 0 && (whole - 1) * line + round_up(run, kLanes) > room) --whole;
      // Short runs take short vectors, which straddle fewer cache lines.
      if (run <= 8) {
        copy_runs<hn::CappedTag<float, 8>>(whole, run, from, line, to);
      } else {
        copy_runs<Floats>(whole, run, from, line, to);
      }
      for (size_t row = whole; row < down.count(); ++row) {
        std::copy_n(from + row * line, run, to + row * run);
      }
      clear(strips + down.end * run, (rows - down.end) * run);
      continue;
    }
    clear(strips, rows * run);
    to += across.first * w.channels;
    for (size_t row = down.first; row < down.end; ++row, from += line, to += run) {
      for_each_vector(across.count() * w.channels, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
        memory.store(memory.load(from + i), to + i);
      });
    }
  }
}

void fold(const Window& window, size_t first_row, size_t rows, const float* strips, float* image) {
  const Window w = window;
  const size_t run = w.run();
  const size_t line = w.width * w.channels;
  const Inside down(first_row, rows, w.pad, w.height);
  for (size_t x = 0, strip_count = w.out_width(); x < strip_count; ++x, strips += rows * run) {
    const Inside across(x * w.stride, w.size, w.pad, w.width);
    const float* from = strips + down.first * run + across.first * w.channels;
    float* to = image + down.in_image * line + across.in_image * w.channels;
    for (size_t row = down.first; row < down.end; ++row, from += run, to += line) {
      for_each_vector(across.count() * w.channels, [=](size_t i, auto memory) SCHUSS_INLINE_LAMBDA {
        memory.store(hn::Add(memory.load(to + i), memory.load(from + i)), to + i);
      });
    }
  }
}

void max_pool(const Window& window, const float* image, float* pooled, float* chosen) {
  visit_windows(window, [=](size_t out, auto memory, auto for_each_tap) SCHUSS_INLINE_LAMBDA {
    Vec largest = splat(-std::numeric_limits<float>::infinity());
    Vec its_place = zero();
    for_each_tap([&](size_t in, Vec place) SCHUSS_INLINE_LAMBDA {
      const Vec value = memory.load(image + in);
      its_place = hn::IfThenElse(hn::Gt(value, largest), place, its_place);
      largest = hn::Max(largest, value);
    });
    memory.store(largest, pooled + out);
    if (chosen != nullptr) memory.store(its_place, chosen + out);
  });
}

void max_pool_gradient(const Window& window, const float* pooled, const float* chosen,
                       float* image) {
  spread_gradient(window, image, [=](size_t out, auto memory) SCHUSS_INLINE_LAMBDA {
    return [gradient = memory.load(pooled + out), winner = memory.load(chosen + out)](Vec place)
               SCHUSS_INLINE_LAMBDA { return hn::IfThenElseZero(hn::Eq(place, winner), gradient); };
  });
}

void average_pool(const Window& window, const float* image, float* pooled) {
  const Vec share = splat(1 / static_cast<float>(window.size * window.size));
  visit_windows(window, [=](size_t out, auto memory, auto for_each_tap) SCHUSS_INLINE_LAMBDA {
    Vec sum = zero();
    for_each_tap([&](size_t in, Vec /*place*/)
                     SCHUSS_INLINE_LAMBDA { sum = hn::Add(sum, memory.load(image + in)); });
    memory.store(hn::Mul(sum, share), pooled + out);
  });
}

void average_pool_gradient(const Window& window, const float* pooled, float* image) {
  const Vec share = splat(1 / static_cast<float>(window.size * window.size));
  spread_gradient(window, image, [=](size_t out, auto memory) SCHUSS_INLINE_LAMBDA {
    return [part = hn::Mul(memory.load(pooled + out), share)](Vec /*place*/)
               SCHUSS_INLINE_LAMBDA { return part; };
  });
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, unfold,
                (const Window& window, size_t first_row, size_t rows, const float* image,
                 float* strips),
                (window, first_row, rows, image, strips))
SCHUSS_DISPATCH(void, fold,
                (const Window& window, size_t first_row, size_t rows, const float* strips,
                 float* image),
                (window, first_row, rows, strips, image))
SCHUSS_DISPATCH(void, max_pool,
                (const Window& window, const float* image, float* pooled, float* chosen),
                (window, image, pooled, chosen))
SCHUSS_DISPATCH(void, max_pool_gradient,
                (const Window& window, const float* pooled, const float* chosen, float* image),
                (window, pooled, chosen, image))
SCHUSS_DISPATCH(void, average_pool, (const Window& window, const float* image, float* pooled),
                (window, image, pooled))
SCHUSS_DISPATCH(void, average_pool_gradient,
                (const Window& window, const float* pooled, float* image), (window, pooled, image))

}  // namespace schuss::kernels
#endif
