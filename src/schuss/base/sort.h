#pragma once

#include <vector>

namespace schuss {

/// Into rising order, several times faster than std::sort. No value may be NaN.
void radix_sort(std::vector<float>& values);

}  // namespace schuss
