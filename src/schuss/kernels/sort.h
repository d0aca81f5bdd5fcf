#pragma once

#include <span>

namespace schuss::kernels {

/// Into rising order, several times faster than std::sort. No value may be NaN.
void sort(std::span<float> values);

}  // namespace schuss::kernels
