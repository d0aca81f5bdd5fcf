// Columns of a wide, sparse matrix whose values lie far from 0 for their spread, as times do.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/dataset.h"

namespace schuss {

/// Its values are taken as (x - origin) * factor, in double precision.
struct FarColumn {
  std::uint32_t column;
  double origin;
  double factor = 1;
};

/// Those in every one of `rows` that floats would blur. They keep their units.
std::vector<FarColumn> find_blurred_columns(const Dataset& data, std::span<const RowIndex> rows);

/// Those whose non-zeros would look alike if they were only divided by their size. Their factors
/// standardise them. `matrix` is `data` as a sparse matrix.
std::vector<FarColumn> find_far_columns(const Dataset& data, const SparseMatrix& matrix,
                                        std::span<const RowIndex> rows);

/// From and for a matrix encoder's JSON. They are in rising order.
std::vector<FarColumn> load_far_columns(const Json& encoder);
void store_far_columns(std::span<const FarColumn> columns, Json& encoder);

}  // namespace schuss
