#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// What a file gives as the answer for each row: a number or a name.
struct Labels {
  std::string name;  ///< Of the column, if it has one.
  /// Each row's number, or its place in `names` if there are any. NaN where it is missing.
  Array<double> values;
  std::vector<std::string> names;
};

}  // namespace schuss
