// Labels that are integers too long for a double, in formats whose labels are all numbers.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "schuss/data/labels.h"

namespace schuss {

struct LongLabel {
  std::size_t row;
  std::string digits;
};

/// The name of the class that a number stands for.
std::string class_name_of(double value);

/// `values` as they are if `exact` is empty. Otherwise all become names, so that no digit is lost.
/// The rows of `exact` rise.
Labels with_long_labels(Array<double> values, std::span<const LongLabel> exact);

}  // namespace schuss
