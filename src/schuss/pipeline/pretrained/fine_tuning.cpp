#include "schuss/pipeline/pretrained/fine_tuning.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/models/net/family.h"
#include "schuss/models/net/transfer_recipe.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/pretrained/backbone.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

// Of the frozen layers' output. It takes the place of new views of the pictures.
constexpr double kInputDropout = 0.2;

// A fitted head is sure of nearly every training row, which would leave the layers nothing to learn
// from. So its scores start smaller by this factor.
constexpr float kHeadShrinkage = 0.25;

void scale_tensor(const Tensor& tensor, double factor, std::span<float> weights) {
  float* const values = &weights[tensor.offset];
  kernels::scale_values(values, tensor.size(), 0, static_cast<float>(factor), values);
}

// Folding leaves a block's convolutions with weights of very different sizes, and Adam takes steps
// of one size. A ReLU commutes with a positive factor, so they can be equalised without changing
// what the block computes (Nagel et al. 2019).
void equalise_block(const net::LayerSpec& block, const Layout& layout, std::span<float> weights) {
  std::vector<std::pair<std::string, double>> sizes;
  double product = 1;
  for (const net::LayerSpec& layer : block.inner) {
    if (layer.kind != net::LayerKind::kConv) continue;
    const Tensor& filters = layout.tensor(layer.name + ".weight");
    const float* const values = &weights[filters.offset];
    const double squares = kernels::dot(values, values, filters.size());
    product *=
        sizes.emplace_back(layer.name, std::sqrt(squares / static_cast<double>(filters.size())))
            .second;
  }
  if (!std::isnormal(product)) return;
  const double mean = std::pow(product, 1 / static_cast<double>(sizes.size()));
  double so_far = 1;
  for (const auto& [name, size] : sizes) {
    so_far *= mean / size;
    scale_tensor(layout.tensor(name + ".weight"), mean / size, weights);
    scale_tensor(layout.tensor(name + ".bias"), so_far, weights);
  }
}

const net::FrozenLayers& later_layers(const Preprocessor& preprocessor) {
  return *Backbone::of(preprocessor.layout())->parts().later;
}

Examples pooled_features(const Backbone::Parts& parts, Examples examples, ThreadPool& pool,
                         const std::function<void()>& poll) {
  // A copy, so that its packed weights are freed before training.
  const net::FrozenLayers layers(parts.later->architecture(), parts.frozen->output(),
                                 [&](const Layout& /*layout*/, std::span<float> weights) {
                                   std::ranges::copy(parts.later->weights(), weights.begin());
                                 });
  const std::vector<RowIndex> rows = all_rows(examples.rows());
  const std::size_t size = layers.output().size();
  Buffer<float> features(rows.size() * size);
  for (std::size_t first = 0; first < rows.size(); first += Extractor::kBlockImages) {
    const std::size_t count = std::min(Extractor::kBlockImages, rows.size() - first);
    layers.apply(examples, std::span(rows).subspan(first, count),
                 std::span(features).subspan(first * size, count * size), parts.training_precision,
                 pool);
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
  return fmt::format("dropout({}) {} {}", kInputDropout,
                     net::to_text(later_layers(preprocessor).architecture()),
                     net::head_layers(head, problem_of(preprocessor)));
}

void start_fine_tuning(const TrainedModel& trained, const Examples& examples,
                       std::span<const RowIndex> rows, const TrainOptions& options,
                       std::span<float> weights, ThreadPool& pool,
                       const std::function<void()>& poll) {
  const net::FrozenLayers& layers = later_layers(trained.preprocessor);
  std::ranges::copy(layers.weights(), weights.begin());
  for (const net::LayerSpec& layer : layers.architecture()) {
    if (layer.kind == net::LayerKind::kResidual) equalise_block(layer, layers.layout(), weights);
  }

  const Examples features =
      pooled_features(Backbone::of(trained.preprocessor.layout())->parts(), examples, pool, poll);
  Problem problem = problem_of(trained.preprocessor);
  problem.input = layers.output();
  ModelOptions spec = {.model = options.model.model};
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
  if (problem.task != Task::kClassification || places.size() < 2) return;
  for (const Tensor& tensor : places.last(2)) {
    if (tensor.role != Role::kStatistic) scale_tensor(tensor, kHeadShrinkage, weights);
  }
}

}  // namespace schuss
