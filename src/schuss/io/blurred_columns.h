// Matrices are read as floats. Where those would hide how a column varies, as with times in
// seconds, a reader keeps the doubles too. It does so for large values, and for columns whose first
// values lie close together.
#pragma once

#include <cstddef>
#include <span>

namespace schuss {

/// Beyond this, floats skip whole numbers.
inline constexpr float kLargestWholeFloat = 1 << 24;

/// How many of a column's first values tell whether floats blur it.
inline constexpr std::size_t kTellingRows = 32;

enum class Constants { kAll, kLarge };

/// Whether half of `values` lie together far from 0, with digits that floats lack. If those are all
/// the same, later ones may yet differ; `counted` says when to allow for that. Reorders `values`.
bool is_blurred_by_floats(std::span<double> values, Constants counted);

}  // namespace schuss
