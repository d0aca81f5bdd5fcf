// Reads arrays some rows at a time. With no `pieces`, or one that is large enough, both functions
// read the whole.
#pragma once

#include <functional>

#include "schuss/io/array/array_data.h"
#include "schuss/io/pieces.h"

namespace schuss {

/// As read_array_features.
Dataset read_array_pieces(const StoredArray& array, Pieces* pieces);

/// Gives labels to each piece that `read` hands over or returns. Throws Error if the numbers of
/// rows differ.
Dataset read_with_labels(const std::function<Dataset()>& read, const StoredArray& labels,
                         Pieces* pieces);

}  // namespace schuss
