#pragma once

#include "schuss/models/ensemble/ensemble.h"
#include "schuss/onnx/graph.h"

namespace schuss::onnx {

/// From the fields that add_features gives to the scores, or to a regression's predictions.
Name add_ensemble(const ensemble::Ensemble& model, std::span<const float> weights,
                  const Name& fields, Graph& graph);

}  // namespace schuss::onnx
