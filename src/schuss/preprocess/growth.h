// How a preprocessor that has taken in new columns, categories or classes relates to the earlier
// one.
#pragma once

#include <cstddef>
#include <vector>

namespace schuss {

/// For each place in a longer list, its place in the earlier list, or kNew.
using Sources = std::vector<std::size_t>;
inline constexpr std::size_t kNew = -1;

struct Growth {
  Sources classes;
  /// A new category's feature has the source that its value used to get, if it got one.
  Sources features;
  /// Where rows are fields: the source of each, and for a category those of its levels too.
  Sources fields;
  std::vector<Sources> levels;
};

}  // namespace schuss
