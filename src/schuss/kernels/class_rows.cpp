#include "schuss/kernels/class_rows.h"

#include <span>

#include "schuss/base/prefetch.h"
#include "schuss/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schuss/kernels/class_rows.cpp"
#include <hwy/foreach_target.h>

#include "schuss/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace schuss::kernels::HWY_NAMESPACE {

// The length of a row decides the branches of its loop, and whether it is full is unpredictable. So
// a first pass without branches sorts some features by kind, and starts loading their rows.
class SortedRows {
 public:
  static constexpr size_t kMost = 128;

  struct Row {
    std::uint32_t weight;
    std::uint32_t place;
    std::uint32_t count;
    float value;
  };

  HWY_INLINE SortedRows(const FeatureRow& x, size_t first, const ClassRows& rows,
                        const float* table, float factor) {
    size_t fulls = 0;
    size_t parts = 0;
    for (size_t i = first; i < std::min(first + kMost, x.count); ++i) {
      const ClassRows::Start* const start = rows.starts + x.indices[i];
      const Row row = {start->weight, start->place, start[1].weight - start->weight,
                       factor * x.values[i]};
      prefetch_line(table + row.weight);
      prefetch_line(rows.classes + row.place);
      full_[fulls] = partial_[parts] = row;
      fulls += row.count == rows.width;
      parts += row.count - 1 < rows.width - 1;  // For an empty row, the left side underflows.
    }
    full = {full_, fulls};
    partial = {partial_, parts};
  }

  std::span<const Row> full;
  std::span<const Row> partial;

 private:
  Row full_[kMost];
  Row partial_[kMost];
};

// Calls `body(tile, first, last)` on runs of up to kTile vectors. `tile` is an array of as many,
// and `last` reaches the memory of the final one.
template <size_t kTile = 8, class Body>
HWY_INLINE void for_each_tile(size_t first, size_t width, const Body& body) {
  for (; first + (kTile - 1) * kLanes < width; first += kTile * kLanes) {
    Vec tile[kTile];
    body(tile, first, Part(std::min(kLanes, width - first - (kTile - 1) * kLanes)));
  }
  if constexpr (kTile > 1) for_each_tile<kTile - 1>(first, width, body);
}

template <size_t kTile, class Body>
HWY_INLINE void for_each_in(Vec (&tile)[kTile], Part last, const Body& body) {
  SCHUSS_UNROLL for (size_t i = 0; i + 1 < kTile; ++i) body(tile[i], i * kLanes, Whole());
  body(tile[kTile - 1], (kTile - 1) * kLanes, last);
}

// Only --l1 comes here.
void add_thresholded_scores(const SortedRows& sorted, const ClassRows& rows, const float* table,
                            float threshold, float* scores) {
  for (const auto& part : {sorted.full, sorted.partial}) {
    for (const auto& [weight, place, count, value] : part) {
      for (size_t i = 0; i < count; ++i) {
        const float stored = table[weight + i];
        scores[count == rows.width ? i : rows.classes[place + i]] +=
            value * soft_threshold(stored, threshold);
      }
    }
  }
}

void add_class_scores(const FeatureRow& x, const ClassRows& rows, const float* table,
                      Reading reading, float* scores) {
  for (size_t done = 0; done < x.count; done += SortedRows::kMost) {
    const SortedRows sorted(x, done, rows, table, reading.scale);
    if (reading.threshold != 0) {
      add_thresholded_scores(sorted, rows, table, reading.threshold, scores);
      continue;
    }
    const auto add_full = [&](auto& sums, size_t first, Part last) SCHUSS_INLINE_LAMBDA {
      for_each_in(sums, last, [&](Vec& sum, size_t k, auto memory) SCHUSS_INLINE_LAMBDA {
        sum = memory.load(scores + first + k);
      });
      for (const SortedRows::Row& row : sorted.full) {
        for_each_in(sums, last, [&](Vec& sum, size_t k, auto memory) SCHUSS_INLINE_LAMBDA {
          sum = hn::MulAdd(splat(row.value), memory.load(table + row.weight + first + k), sum);
        });
      }
      for_each_in(sums, last, [&](Vec& sum, size_t k, auto memory) SCHUSS_INLINE_LAMBDA {
        memory.store(sum, scores + first + k);
      });
    };
    if (!sorted.full.empty()) for_each_tile(0, rows.width, add_full);
    for (const auto [weight, place, count, value] : sorted.partial) {
      const float* const weights = table + weight;
      const std::uint32_t* const classes = rows.classes + place;
      for (size_t i = 0; i < count; ++i) scores[classes[i]] += value * weights[i];
    }
  }
}

void add_class_outer(const FeatureRow& x, const ClassRows& rows, const float* slopes, float step,
                     float* table) {
  for (size_t done = 0; done < x.count; done += SortedRows::kMost) {
    const SortedRows sorted(x, done, rows, table, step);
    const auto add_full = [&](auto& held, size_t first, Part last) SCHUSS_INLINE_LAMBDA {
      for_each_in(held, last, [&](Vec& slope, size_t k, auto memory) SCHUSS_INLINE_LAMBDA {
        slope = memory.load(slopes + first + k);
      });
      for (const SortedRows::Row row : sorted.full) {
        float* const weights = table + row.weight + first;
        for_each_in(held, last, [&](Vec& slope, size_t k, auto memory) SCHUSS_INLINE_LAMBDA {
          memory.store(hn::MulAdd(splat(row.value), slope, memory.load(weights + k)), weights + k);
        });
      }
    };
    if (!sorted.full.empty()) for_each_tile(0, rows.width, add_full);
    for (const auto [weight, place, count, value] : sorted.partial) {
      float* const weights = table + weight;
      const std::uint32_t* const classes = rows.classes + place;
      for (size_t i = 0; i < count; ++i) weights[i] += value * slopes[classes[i]];
    }
  }
}

}  // namespace schuss::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schuss::kernels {

SCHUSS_DISPATCH(void, add_class_scores,
                (const FeatureRow& x, const ClassRows& rows, const float* table, Reading reading,
                 float* scores),
                (x, rows, table, reading, scores))
SCHUSS_DISPATCH(void, add_class_outer,
                (const FeatureRow& x, const ClassRows& rows, const float* slopes, float step,
                 float* table),
                (x, rows, slopes, step, table))

}  // namespace schuss::kernels
#endif
