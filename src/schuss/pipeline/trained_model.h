// A model with its weights and its preprocessing, and the file that stores them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "schuss/io/array/safetensors.h"
#include "schuss/models/model.h"
#include "schuss/preprocess/preprocessor.h"

namespace schuss {

struct Background;

/// How a classifier of two classes chooses between them, or a multi-label one its labels. See
/// Decider.
struct Decision {
  std::size_t positive = 1;
  std::optional<double> threshold;
};

struct TrainedModel {
  Preprocessor preprocessor;
  std::shared_ptr<const Model> model;
  Buffer<float> weights;
  Penalty penalty;  ///< That of training, for reporting the objective.
  Decision decision = {};
  /// Null if the model has no columns to explain, or comes from a front that keeps none.
  std::shared_ptr<const Background> background = nullptr;

  TrainedModel copy() const {
    return {preprocessor, model, Buffer<float>(std::span(weights)), penalty, decision, background};
  }
};

/// The bytes of a model file. They hold no time, path or thread count.
std::string encode_model(const TrainedModel& trained);
/// Checks everything, and throws Error.
TrainedModel decode_model(const Safetensors& file);

/// The decision in a model's file, for these classes. More than two have none, unless rows have
/// several. Throws Error.
Decision decision_in(const Safetensors& file, const Preprocessor& preprocessor);
/// See Model::support. Empty if the file has none.
Array<std::uint32_t> support_in(const Safetensors& file);

/// Replaces the file atomically.
void save_model(const TrainedModel& trained, const std::string& path);
TrainedModel load_model(const std::string& path);

/// Visits the tensors of its file, by their names there: a Backbone's, and then the model's own.
using TensorVisitor =
    std::function<void(std::string name, const Tensor&, std::span<const float> weights)>;
void for_each_tensor(const TrainedModel& trained, const TensorVisitor& visit);

/// A tensor's values in the order of its shape, as files have them.
Buffer<float> tensor_values(const Tensor& tensor, std::span<const float> weights);

/// The reverse. Returns whether all the values are finite.
bool set_tensor_values(const Tensor& tensor, std::span<const float> values,
                       std::span<float> weights);

/// Fills `weights` from the file's tensors whose names are `prefix` and then those of the layout.
void read_tensors(const Safetensors& file, const std::string& prefix, const Layout& layout,
                  std::span<float> weights);

/// Fills `weights` from a file that has exactly the layout's tensors, by name and shape, apart
/// from those of a Backbone.
void read_weights(const Safetensors& file, const Layout& layout, std::span<float> weights);

}  // namespace schuss
