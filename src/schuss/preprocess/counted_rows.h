#pragma once

#include <span>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

/// Those of `rows` that have a weight above 0 and, if it is needed, a label, in rising order.
/// Throws Error if there are none.
std::vector<RowIndex> rows_that_count(const Dataset& data, std::span<const RowIndex> rows,
                                      bool need_labels);

}  // namespace schuss
