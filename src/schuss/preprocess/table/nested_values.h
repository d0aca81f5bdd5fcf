// Cells that hold more than one value, as Python writes the binary, list, struct and map columns of
// a data frame or a Parquet file.
#pragma once

#include <span>
#include <string>

#include "schuss/preprocess/table/category_encoding.h"

namespace schuss {

/// Throws Error if a column has such `values`, and too many of them to be categories. As words they
/// would lose their meaning. Lists of words would not, and so pass.
void refuse_nested_values(const std::string& source, const std::string& column,
                          std::span<const ValueCount> values);

}  // namespace schuss
