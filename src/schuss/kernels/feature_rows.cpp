#include "schuss/kernels/feature_rows.h"

#include <array>
#include <cstring>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/feature_rows.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

template <bool kThreshold>
HWY_INLINE Vec shrunk(Vec v, Vec threshold) {
  if constexpr (kThreshold) return hn::Sub(v, hn::Clamp(v, hn::Neg(threshold), threshold));
  return v;
}

// With one output, the lanes run along the features.

// A sparse row goes four entries at a time, by plain loads and stores. Gather and scatter
// instructions take up to twice as long, and waste most of a wide vector on a short row.
using Four = float __attribute__((vector_size(4 * sizeof(float))));

// Calls `body(i, places, counted)` for each four entries of a sparse row, from the i-th. The last
// four are filled up with repeats of the last entry, for which `counted` is 0. That spares a loop
// whose length cannot be predicted.
template <class Body>
HWY_INLINE void for_each_four(const FeatureRow x, const Body& body) {
  if (x.count == 0) return;
  const size_t last = x.count - 1;
  size_t i = 0;
  for (; i + 4 <= last; i += 4) body(i, std::array{i, i + 1, i + 2, i + 3}, Four{1, 1, 1, 1});
  static constexpr Four kCounted[] = {{1}, {1, 1}, {1, 1, 1}, {1, 1, 1, 1}};
  body(i, std::array{i, std::min(i + 1, last), std::min(i + 2, last), last}, kCounted[last - i]);
}

HWY_INLINE Four values_at(const FeatureRow& x, const std::array<size_t, 4>& at) {
  return Four{x.values[at[0]], x.values[at[1]], x.values[at[2]], x.values[at[3]]};
}

HWY_INLINE Four stored_at(const FeatureRow& x, const std::array<size_t, 4>& at,
                          const float* table) {
  return Four{table[x.indices[at[0]]], table[x.indices[at[1]]], table[x.indices[at[2]]],
              table[x.indices[at[3]]]};
}

HWY_INLINE Four load_four(const float* from) {
  Four values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

HWY_INLINE void store_four(Four values, float* to) { std::memcpy(to, &values, sizeof values); }

// For a Four, or one float.
template <bool kThreshold, class Values>
HWY_INLINE Values shrunk_by(Values v, float threshold) {
  if constexpr (!kThreshold) return v;
  const Values capped = v < threshold ? v : threshold;
  return v - (capped > -threshold ? capped : -threshold);
}

HWY_INLINE float sum_four(Four v) { return (v[0] + v[2]) + (v[1] + v[3]); }

template <bool kThreshold>
HWY_INLINE float dot_sparse(const FeatureRow x, const float* table, float threshold) {
  Four sum = {};
  for_each_four(x, [&](size_t i, auto at, Four counted) SCHUSS_INLINE_LAMBDA {
    const Four stored = stored_at(x, at, table);
    if (x.memo != nullptr) store_four(stored, x.memo + i);
    sum += counted * values_at(x, at) * shrunk_by<kThreshold>(stored, threshold);
  });
  return sum_four(sum);
}

// A dense row ends in fours and single values too. The next row reads what this one writes, and a
// masked store would defeat store-to-load forwarding.

template <bool kThreshold>
HWY_INLINE float dot_column(const FeatureRow x, const float* table, float threshold) {
  if (x.indices != nullptr) return dot_sparse<kThreshold>(x, table, threshold);
  Vec sum = zero();
  Vec other = zero();  // Two accumulators halve the chain of dependent multiply-adds.
  size_t i = 0;
  for (; i + kLanes <= x.count; i += kLanes) {
    const Vec weights = shrunk<kThreshold>(load(table + i), splat(threshold));
    const Vec next = hn::MulAdd(load(x.values + i), weights, other);
    other = sum;
    sum = next;
  }
  Four fours = {};
  for (; i + 4 <= x.count; i += 4) {
    fours += load_four(x.values + i) * shrunk_by<kThreshold>(load_four(table + i), threshold);
  }
  float singles = 0;
  for (; i < x.count; ++i) singles += x.values[i] * shrunk_by<kThreshold>(table[i], threshold);
  return sum_lanes(hn::Add(sum, other)) + (sum_four(fours) + singles);
}

HWY_INLINE void add_to_column(const FeatureRow x, float step, float* table) {
  if (x.indices != nullptr) {
    return for_each_four(x, [=](size_t i, auto at, Four /*counted*/) SCHUSS_INLINE_LAMBDA {
      const Four stored = x.memo != nullptr ? load_four(x.memo + i) : stored_at(x, at, table);
      const Four next = stored + step * values_at(x, at);
      SCHUSS_UNROLL for (size_t k = 0; k < 4; ++k) table[x.indices[at[k]]] = next[k];
    });
  }
  size_t i = 0;
  for (; i + kLanes <= x.count; i += kLanes) {
    store(hn::MulAdd(splat(step), load(x.values + i), load(table + i)), table + i);
  }
  for (; i + 4 <= x.count; i += 4) {
    store_four(load_four(table + i) + step * load_four(x.values + i), table + i);
  }
  for (; i < x.count; ++i) table[i] += step * x.values[i];
}

// With several outputs, the lanes run along the outputs, a strip of up to four vectors at a time.

template <size_t kVectors>
struct Strip {
  size_t first;
  Part last;  // The last vector may be short.

  HWY_INLINE Vec load(const float* row, size_t v) const {
    const float* from = row + first + v * kLanes;
    return v + 1 < kVectors ? Whole().load(from) : last.load(from);
  }
  HWY_INLINE void store(Vec value, float* row, size_t v) const {
    float* to = row + first + v * kLanes;
    v + 1 < kVectors ? Whole().store(value, to) : last.store(value, to);
  }
};

template <class Body>
HWY_INLINE void for_each_strip(size_t width, const Body& body) {
  for (size_t first = 0; first < width; first += 4 * kLanes) {
    const size_t count = std::min(width - first, 4 * kLanes);
    const Part last((count - 1) % kLanes + 1);
    if (count > 3 * kLanes) {
      body(Strip<4>{first, last});
    } else if (count > 2 * kLanes) {
      body(Strip<3>{first, last});
    } else if (count > kLanes) {
      body(Strip<2>{first, last});
    } else {
      body(Strip<1>{first, last});
    }
  }
}

HWY_INLINE Vec value_at(const FeatureRow& x, size_t i) {
  return splat(x.values != nullptr ? x.values[i] : 1.0F);
}

template <bool kThreshold, size_t kVectors>
HWY_INLINE void score_strip(const FeatureRow x, const float* table, size_t width, Reading reading,
                            const Strip<kVectors> strip, float* scores) {
  const Vec threshold = splat(reading.threshold);
  Vec even[kVectors];
  Vec odd[kVectors];
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) even[v] = odd[v] = zero();
  const auto add = [&](size_t i, Vec* sums) SCHUSS_INLINE_LAMBDA {
    const float* row = table + x.index(i) * width;
    SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Vec weight = shrunk<kThreshold>(strip.load(row, v), threshold);
      sums[v] = hn::MulAdd(value_at(x, i), weight, sums[v]);
    }
  };
  for (size_t i = 0; i + 1 < x.count; i += 2) {
    add(i, even);
    add(i + 1, odd);
  }
  if (x.count % 2 != 0) add(x.count - 1, even);
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const Vec sum = hn::Add(even[v], odd[v]);
    strip.store(hn::MulAdd(splat(reading.scale), sum, strip.load(scores, v)), scores, v);
  }
}

template <size_t kVectors>
HWY_INLINE void add_to_strip(const FeatureRow x, const float* slopes, size_t width, float step,
                             const Strip<kVectors> strip, float* table) {
  Vec steps[kVectors];
  SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    steps[v] = hn::Mul(splat(step), strip.load(slopes, v));
  }
  // A load that overlaps a recent masked store waits for it, even where the masks do not meet. So
  // neighbouring rows go in different passes.
  const size_t passes = width >= kLanes ? 2 : (kLanes + width - 1) / width;
  for (size_t pass = 0; pass < passes; ++pass) {
    for (size_t i = pass; i < x.count; i += passes) {
      float* row = table + x.index(i) * width;
      const Vec value = value_at(x, i);
      SCHUSS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        strip.store(hn::MulAdd(value, steps[v], strip.load(row, v)), row, v);
      }
    }
  }
}

// A narrow table wastes lanes that way, and its rows straddle cache lines. Under a dense row it is
// better taken as one flat run, in which kLanes features fill `width` whole vectors. The v-th of
// those always holds the same features of its group, and the same outputs.

constexpr size_t kNarrowWidth = 2 * kLanes;

// How many of the row's features to take as a flat run.
HWY_INLINE size_t flat_features(const FeatureRow& x, size_t width) {
  const bool suits = x.indices == nullptr && width < kNarrowWidth && x.count >= 4 * kLanes;
  return suits ? x.count / kLanes * kLanes : 0;
}

// Calls `body(v, output, features)` with the output in the v-th vector's first lane, and the
// shuffle that gives each lane its feature.
template <class Body>
HWY_INLINE void for_each_phase(size_t width, const Body& body) {
  const Vec inverse = splat(1 / static_cast<float>(width));
  for (size_t v = 0, output = 0; v < width; ++v) {
    const Vec places = hn::Add(hn::Iota(kFloats, 0.5F), splat(static_cast<float>(v * kLanes)));
    body(v, output, hn::IndicesFromVec(kFloats, hn::ConvertTo(kInts, hn::Mul(places, inverse))));
    for (output += kLanes; output >= width;) output -= width;
  }
}

template <bool kThreshold>
HWY_NOINLINE void score_flat(const float* x, size_t count, const float* table, size_t width,
                             Reading reading, float* scores) {
  const Vec threshold = splat(reading.threshold);
  float cycle[kNarrowWidth + kLanes] = {};  // Entry i belongs to output i % width.
  for_each_phase(width, [&](size_t v, size_t output, auto features) SCHUSS_INLINE_LAMBDA {
    Vec sum = zero();
    Vec other = zero();
    for (size_t j = 0; j < count; j += kLanes) {
      const Vec weights = shrunk<kThreshold>(load(table + j * width + v * kLanes), threshold);
      const Vec next = hn::MulAdd(hn::TableLookupLanes(load(x + j), features), weights, other);
      other = sum;
      sum = next;
    }
    store(hn::Add(hn::Add(sum, other), load(cycle + output)), cycle + output);
  });
  for (size_t i = width + kLanes - 1; i >= width; --i) cycle[i - width] += cycle[i];
  add_scaled(reading.scale, cycle, scores, width);
}

HWY_NOINLINE void add_flat(const float* x, size_t count, const float* slopes, size_t width,
                           float step, float* table) {
  float cycle[kNarrowWidth + kLanes];
  for (size_t i = 0; i < width + kLanes; ++i)
    cycle[i] = i < width ? step * slopes[i] : cycle[i - width];
  for_each_phase(width, [&](size_t v, size_t output, auto features) SCHUSS_INLINE_LAMBDA {
    const Vec steps = load(cycle + output);
    for (size_t j = 0; j < count; j += kLanes) {
      float* weights = table + j * width + v * kLanes;
      store(hn::MulAdd(hn::TableLookupLanes(load(x + j), features), steps, load(weights)), weights);
    }
  });
}

template <bool kThreshold>
HWY_NOINLINE void score_outputs(FeatureRow x, const float* table, size_t width, Reading reading,
                                float* scores) {
  if (const size_t flat = flat_features(x, width)) {
    score_flat<kThreshold>(x.values, flat, table, width, reading, scores);
    x = {nullptr, x.values + flat, x.count - flat};
    table += flat * width;
  }
  for_each_strip(width, [&](auto strip) SCHUSS_INLINE_LAMBDA {
    score_strip<kThreshold>(x, table, width, reading, strip, scores);
  });
}

HWY_NOINLINE void add_to_outputs(FeatureRow x, const float* slopes, size_t width, float step,
                                 float* table) {
  if (const size_t flat = flat_features(x, width)) {
    add_flat(x.values, flat, slopes, width, step, table);
    x = {nullptr, x.values + flat, x.count - flat};
    table += flat * width;
  }
  for_each_strip(width, [&](auto strip) SCHUSS_INLINE_LAMBDA {
    add_to_strip(x, slopes, width, step, strip, table);
  });
}

void add_scores(const FeatureRow& x, const float* table, size_t width, Reading reading,
                float* scores) {
  const bool plain = reading.threshold == 0;
  if (width > 1 || x.values == nullptr) {
    return (plain ? score_outputs<false> : score_outputs<true>)(x, table, width, reading, scores);
  }
  const float threshold = reading.threshold;
  *scores += reading.scale * (plain ? dot_column<false>(x, table, threshold)
                                    : dot_column<true>(x, table, threshold));
}

void dot_sparse_rows(const SparseRows& x, const float* weights, float bias, float* out) {
  const auto [starts, indices, values, count] = x;
  for (size_t row = 0; row < count; ++row) {
    const size_t first = starts[row];
    out[row] = bias + dot_sparse<false>({indices + first, values + first, starts[row + 1] - first},
                                        weights, 0);
  }
}

void add_outer(const FeatureRow& x, const float* slopes, size_t width, float step, float* table) {
  if (width > 1 || x.values == nullptr) return add_to_outputs(x, slopes, width, step, table);
  add_to_column(x, step * *slopes, table);
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

using std::size_t;
SCHUSS_DISPATCH(void, add_scores,
                (const FeatureRow& x, const float* table, size_t width, Reading reading,
                 float* scores),
                (x, table, width, reading, scores))
SCHUSS_DISPATCH(void, dot_sparse_rows,
                (const SparseRows& x, const float* weights, float bias, float* out),
                (x, weights, bias, out))
SCHUSS_DISPATCH(void, add_outer,
                (const FeatureRow& x, const float* slopes, size_t width, float step, float* table),
                (x, slopes, width, step, table))

}  // namespace schuss::kernels
#endif
