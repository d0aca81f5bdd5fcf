#include "schuss/detect/model/encoded_flows.h"

#include "schuss/pipeline/train.h"

namespace schuss::detect {

std::map<std::string, Buffer<float>> EncodedFlows::fit(const std::string& spec, std::size_t classes,
                                                       std::span<const RowIndex> rows,
                                                       TrainerOptions options) const {
  // The flows are numbers already, so their preprocessor only has to know the shapes.
  Dataset data = {"the flows", std::get<DenseMatrix>(examples.features)};
  if (classes > 0) {
    Buffer<double> labels(examples.rows());
    std::ranges::copy(examples.classes, labels.begin());
    data.labels = {"", std::move(labels), std::vector<std::string>(classes), true};
  }
  const Task task = classes > 0 ? Task::kClassification : Task::kClustering;
  const PreparedData prepared = {Preprocessor::learn(data, rows, task, {.scale = "none"}, pool),
                                 examples,
                                 {rows.begin(), rows.end()}};
  options.seed = seed;
  const TrainResult result = train(
      prepared, {{.model = spec}, std::move(options)}, pool,
      {.skip_evaluation = true, .on_progress = [&](const Progress&) { return !should_stop(); }});
  if (result.summary.stop_reason == StopReason::kDiverged)
    throw Error("training {} diverged", spec);

  std::map<std::string, Buffer<float>> tensors;
  for (const Tensor& tensor : result.trained.model->layout().tensors()) {
    tensors[tensor.name] = tensor_values(tensor, result.trained.weights);
  }
  return tensors;
}

}  // namespace schuss::detect
