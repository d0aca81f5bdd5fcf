// A model with its weights and its preprocessing, and the file that stores them.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "schuss/io/array/safetensors.h"
#include "schuss/models/model.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss {

struct TrainedModel {
  Preprocessor preprocessor;
  std::shared_ptr<const Model> model;
  Buffer<float> weights;
  Penalty penalty;  ///< That of training, for reporting the objective.
};

/// The bytes of a model file. They hold no time, path or thread count.
std::string encode_model(const TrainedModel& trained);
/// Checks everything, and throws Error.
TrainedModel decode_model(const Safetensors& file);

/// Replaces the file atomically.
void save_model(const TrainedModel& trained, const std::string& path);
TrainedModel load_model(const std::string& path);

/// A tensor's values in the order of its shape, as files have them.
Buffer<float> tensor_values(const Tensor& tensor, std::span<const float> weights);

/// Fills `weights` from a file that has exactly the layout's tensors, by name and shape.
void read_weights(const Safetensors& file, const Layout& layout, std::span<float> weights);

}  // namespace schuss
