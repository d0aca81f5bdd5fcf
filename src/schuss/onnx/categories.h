// Looks up a column's texts among its categories, in an ONNX graph.
#pragma once

#include <span>
#include <string>

#include "schuss/onnx/graph.h"
#include "schuss/preprocess/table/category_encoding.h"

namespace schuss::onnx {

/// For N strings, their features as N integers, with -1 for one that has no feature of its own.
/// `missing` has the user's own words for a missing value.
Name look_up_categories(const CategoryEncoding& encoding, std::span<const std::string> missing,
                        const Name& texts, Graph& graph);

/// The same for categories that come as doubles, where infinity is a missing one.
Name look_up_codes(std::span<const std::string> values, const Name& codes, Graph& graph);

}  // namespace schuss::onnx
