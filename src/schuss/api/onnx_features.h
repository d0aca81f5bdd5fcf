// A model's preprocessing as the first part of an ONNX graph.
#pragma once

#include "schuss/data/preprocessor.h"
#include "schuss/io/onnx.h"

namespace schuss::onnx {

/// Adds the graph's inputs, and returns the scaled features: floats shaped N,C,H,W or N,D.
Name add_features(const Preprocessor& preprocessor, Graph& graph);

/// The same, for a table or a matrix whose columns have encodings of their own.
Name add_column_features(const Json& encoder, const FileLayout& layout, Graph& graph);

}  // namespace schuss::onnx
