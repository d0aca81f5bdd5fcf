#pragma once

#include <span>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

/// The one to three of `rows` whose labels lie a hundred times further out than all the others
/// span, as a typing error or a code such as 9999 does. Under the squared loss they would outweigh
/// the whole table.
std::vector<RowIndex> rows_with_gross_labels(const Labels& labels, std::span<const RowIndex> rows);

}  // namespace schuss
