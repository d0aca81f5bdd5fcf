#include "schuss/pipeline/pretrained/fine_tuning.h"

#include <algorithm>

#include "schuss/models/net/family.h"
#include "schuss/models/net/transfer_recipe.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/backbone.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

const net::FrozenLayers& later_layers(const Preprocessor& preprocessor) {
  return *Backbone::of(preprocessor.layout())->parts().later;
}

Examples pooled_features(const net::FrozenLayers& layers, Examples examples, ThreadPool& pool,
                         const std::function<void()>& poll) {
  const std::vector<RowIndex> rows = all_rows(examples.rows());
  const std::size_t size = layers.output().size();
  Buffer<float> features(rows.size() * size);
  for (std::size_t first = 0; first < rows.size(); first += Extractor::kBlockImages) {
    const std::size_t count = std::min(Extractor::kBlockImages, rows.size() - first);
    layers.apply(examples, std::span(rows).subspan(first, count),
                 std::span(features).subspan(first * size, count * size), pool);
    poll();
  }
  examples.features = Images{rows.size(), layers.output(), std::move(features)};
  return examples;
}

}  // namespace

bool starts_fine_tuning(const Preprocessor& preprocessor) {
  const Backbone* backbone = Backbone::of(preprocessor.layout());
  return backbone != nullptr && backbone->parts().later;
}

std::string fine_tuned_layers(const Preprocessor& preprocessor,
                              const std::optional<std::string>& head) {
  return net::to_text(later_layers(preprocessor).architecture()) + " " +
         net::head_layers(head, problem_of(preprocessor));
}

void start_fine_tuning(const TrainedModel& trained, const Examples& examples,
                       std::span<const RowIndex> rows, const TrainOptions& options,
                       std::span<float> weights, ThreadPool& pool,
                       const std::function<void()>& poll) {
  const net::FrozenLayers& layers = later_layers(trained.preprocessor);
  std::ranges::copy(layers.weights(), weights.begin());

  const Examples features = pooled_features(layers, examples, pool, poll);
  Problem problem = problem_of(trained.preprocessor);
  problem.input = layers.output();
  ModelOptions spec = options.model;
  TrainerOptions method = {.seed = options.trainer.seed};
  net::family().recommend(problem, features, rows, spec, method);
  const std::unique_ptr<Model> head = net::family().make(problem, spec);
  Buffer<float> own(head->layout().size());
  head->initialize(own, features, rows, method.seed, pool);
  minimize(*head->objective(features, pool), own, rows, method, pool);

  // A first layer may keep its weights in another order.
  const std::vector<Tensor>& fitted = head->layout().tensors();
  const auto places = std::span(trained.model->layout().tensors()).last(fitted.size());
  for (std::size_t i = 0; i < fitted.size(); ++i)
    set_tensor_values(places[i], tensor_values(fitted[i], own), weights);
}

}  // namespace schuss
