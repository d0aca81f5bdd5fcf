// A trained model as an ONNX graph, from raw values to scores. docs/onnx.md gives its inputs.
#pragma once

#include <string>

#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// The bytes of an ONNX file. Throws Error, naming the model or the columns that cannot be
/// exported.
std::string encode_onnx(const TrainedModel& trained);

/// Replaces the file atomically.
void export_onnx(const TrainedModel& trained, const std::string& path);

}  // namespace schuss
