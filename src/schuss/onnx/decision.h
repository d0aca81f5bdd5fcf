// What Decider does, as the last part of an ONNX graph.
#pragma once

#include "schuss/onnx/graph.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss::onnx {

/// Adds the output "label" and, if the model has them, "probabilities". A threshold is also noted
/// in `metadata`.
void add_decision(const TrainedModel& trained, const Name& scores, Graph& graph,
                  std::map<std::string, std::string>& metadata);

}  // namespace schuss::onnx
