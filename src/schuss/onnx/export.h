// A trained model as an ONNX graph, from raw values to scores. See docs/topics/onnx.md.
#pragma once

#include <string>
#include <vector>

#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// The bytes of an ONNX file. Throws Error, naming the model or the columns that cannot be
/// exported. Adds to `notices` what the graph leaves to its caller.
std::string encode_onnx(const TrainedModel& trained, std::vector<std::string>* notices = nullptr);

/// Replaces the file atomically, and returns those notices.
std::vector<std::string> export_onnx(const TrainedModel& trained, const std::string& path);

}  // namespace schuss
