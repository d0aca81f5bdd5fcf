#pragma once

#include <cstddef>
#include <vector>

#include "schuss/base/random.h"

namespace schuss {

/// A random order of 0 .. count-1 in which any run of neighbours covers the whole range evenly. So
/// a window of blocks is a fair sample of the file, even of one that is sorted by label.
std::vector<std::size_t> spread_order(std::size_t count, Random random);

}  // namespace schuss
