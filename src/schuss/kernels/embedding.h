// Lookups in tables of short vectors, with linear interpolation between a table's rows, and the
// cheap dropout that goes with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace schuss::kernels {

/// Floats in a row of a table.
inline constexpr std::size_t kEmbeddingWidth = 4;

/// Where each of `count` fields finds its value x in a table:
///
///   place = first + min(last, direct * max(x, 0) + sum over k of clamp((x - knot) * slope, 0, 1))
///
/// or `first + gap` where x is NaN. All lists are padded to whole cache lines. `knots` and `slopes`
/// are [k][field], with `stride` between rows. `depths` has the number of rows that matter for each
/// cache line of fields.
struct Places {
  std::size_t count;
  std::size_t stride;
  const float* knots;
  const float* slopes;
  const std::uint32_t* depths;
  const float* direct;
  const float* last;
  const float* gap;
  const std::int32_t* first;
};

/// Writes the whole and the fractional part of each place, padded to whole vectors.
void find_places(const Places& places, const float* x, std::int32_t* rows, float* fractions);

/// One example's lookups. Field j's vector starts at `starts[j]`. The starts rise, and a vector is
/// cut short where the next one starts.
struct Lookups {
  std::size_t count;
  const std::int32_t* rows;
  const float* fractions;
  const std::uint32_t* starts;
};

/// It writes all of the last vector.
void look_up(const Lookups& lookups, const float* table, float* out);
/// Adds to the table's gradient. It adds whole vectors, so the caller must clear what was cut.
void add_lookup_gradient(const Lookups& lookups, const float* gradient, float* table);

/// A row of a layer's sums, and some of the inputs in which it differs from the row before it.
struct InputChange {
  std::uint32_t row;
  std::uint32_t first;
  std::uint32_t count;
};

/// Those inputs go from their values in `from` to those in `to`. The rows rise in steps of 0 or 1.
struct InputChanges {
  std::span<const InputChange> changes;
  const float* from;
  const float* to;
};

/// Given row 0 of `sums`, writes the others. `weights` is [input][width].
void follow_changes(const InputChanges& walk, const float* weights, std::size_t width, float* sums);

/// x = max(x, 0), and then each value is dropped with probability `chance`, and the rest are
/// divided by 1 - `chance`. The draws follow from `key`.
void relu_with_dropout(float* x, std::size_t count, float chance, std::uint32_t key);

}  // namespace schuss::kernels
