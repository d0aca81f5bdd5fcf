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
  /// Set by a caller that has numbered the classes itself. `names` are then the classes as they
  /// stand, whether or not any row has them, and may be left out once a model knows them.
  bool are_classes = false;
};

}  // namespace schuss
