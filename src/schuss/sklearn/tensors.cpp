#include "schuss/sklearn/tensors.h"

#include <numeric>

#include "schuss/pipeline/trained_model.h"

namespace schuss::sklearn {
namespace {

// With a sign of 1 the tensors go from the model's origins to 0, and with -1 the other way.
void move_origins(double sign, const Preprocessor& preprocessor, const Layout& layout,
                  Tensors& tensors) {
  if (tensors.contains("bias")) tensors["bias"][0] += sign * preprocessor.target_origin();
  const std::vector<double> origins = preprocessor.feature_origins();
  if (origins.empty()) return;
  std::vector<double>& first = tensors[layout.tensors()[0].name];
  if (preprocessor.task() == Task::kClustering) {
    for (std::size_t i = 0; i < first.size(); ++i) first[i] += sign * origins[i % origins.size()];
    return;
  }
  std::vector<double>& biases = tensors[layout.tensors()[1].name];
  for (std::size_t k = 0; k < biases.size(); ++k) {
    biases[k] -=
        sign * std::inner_product(origins.begin(), origins.end(), &first[k * origins.size()], 0.0);
  }
}

}  // namespace

Tensors tensors_of(const Preprocessor& preprocessor, const Layout& layout,
                   std::span<const float> weights) {
  Tensors tensors;
  for (const Tensor& tensor : layout.tensors()) {
    const Buffer<float> values = tensor_values(tensor, weights);
    tensors[tensor.name].assign(values.begin(), values.end());
  }
  move_origins(1, preprocessor, layout, tensors);
  return tensors;
}

Tensors with_replaced(Tensors all, const Tensors& given) {
  for (const auto& [name, values] : given) {
    if (values.size() != all[name].size()) {
      throw Error("the model's {} has {} values, and {} were given", name, all[name].size(),
                  values.size());
    }
    all[name] = values;
  }
  return all;
}

// The origins move before anything is rounded, so a weight's rounding is not multiplied by them.
void store_tensors(Tensors all, const Preprocessor& preprocessor, const Layout& layout,
                   std::span<float> weights) {
  move_origins(-1, preprocessor, layout, all);
  std::vector<StoredTensor> tensors;
  for (const Tensor& tensor : layout.tensors()) {
    tensors.push_back(
        {tensor.name, "F64", tensor.shape, std::as_bytes(std::span(all[tensor.name]))});
  }
  read_weights({"the given weights", encode_safetensors(std::move(tensors), {})}, layout, weights);
}

}  // namespace schuss::sklearn
