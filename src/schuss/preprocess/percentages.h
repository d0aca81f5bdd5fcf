// A cell such as 5% is read as 5. A spreadsheet may write the same cell as 0.05, and another
// program as 5, so a column that gains or loses its signs is brought back to the units of training.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "schuss/base/buffer.h"

namespace schuss {

/// Whether a row's cell has a percent sign. It is null if none has.
using PercentSigns = std::function<bool(std::size_t row)>;

/// How training wrote a column.
struct PercentStyle {
  bool signs = false;
  double typical = 0;  ///< Of the sizes of its values.
  double largest = 0;

  /// That of the cells with signs.
  static PercentStyle of(std::span<const double> values, const PercentSigns& has_sign);

  /// Rescales the values that are written the other way, if only then they fit those of training.
  /// Where too few are given to tell, it sets `doubt` to a phrase that says how they were taken.
  Array<double> adopt(Array<double> values, const PercentSigns& has_sign, std::string& doubt) const;
};

}  // namespace schuss
