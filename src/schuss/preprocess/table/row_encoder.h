#pragma once

#include <span>
#include <string>
#include <vector>

#include "schuss/preprocess/table/column_encoding.h"

namespace schuss {

/// The features of every row of `data`, which has a column for each of `columns`. They come as a
/// DenseMatrix, or where most would be zeros as a SparseMatrix and a Scaling that mean the same.
Examples encode_rows(std::span<const ColumnEncoding> columns, const Dataset& data, ThreadPool& pool,
                     std::vector<std::string>& notices);

}  // namespace schuss
