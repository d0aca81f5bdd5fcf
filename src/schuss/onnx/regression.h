// The end of a regression's graph, which does what RegressionHead::predict does.
#pragma once

#include "schuss/models/regression_head.h"
#include "schuss/onnx/graph.h"

namespace schuss::onnx {

/// From scores to predictions, both shaped N,scores. Adds the offset's input, if there is one.
Name add_predictions(const RegressionHead& head, Name scores, Graph& graph);

/// Of a matrix, `count` columns from `first` on.
Name columns_of(const Name& x, std::size_t first, std::size_t count, Graph& graph);

}  // namespace schuss::onnx
