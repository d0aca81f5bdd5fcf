#include "schuss/detect/model/descent.h"

#include "schuss/pipeline/families.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {

std::map<std::string, Buffer<float>> Descent::fit(const std::string& spec, std::size_t classes,
                                                  std::span<const RowIndex> rows,
                                                  TrainerOptions options) const {
  const Problem problem = {classes > 0 ? Task::kClassification : Task::kClustering,
                           {std::get<DenseMatrix>(examples.features).columns},
                           classes};
  const Family& family = family_named(spec);
  ModelOptions choices = {.model = spec};
  options.seed = seed;
  family.recommend(problem, examples, rows, choices, options);
  const std::unique_ptr<Model> model = family.make(problem, choices);

  Buffer<float> weights(model->layout().size());
  model->initialize(weights, examples, rows, seed, pool);
  const Observers observers = {.on_progress = [&](const Progress&) { return !should_stop(); }};
  const TrainerSummary summary =
      minimize(*model->objective(examples, pool), weights, rows, options, pool, observers);
  if (summary.stop_reason == StopReason::kDiverged) throw Error("training {} diverged", spec);

  std::map<std::string, Buffer<float>> tensors;
  for (const Tensor& tensor : model->layout().tensors()) {
    tensors[tensor.name] = tensor_values(tensor, weights);
  }
  return tensors;
}

}  // namespace schuss::detect
