#include "schuss/pipeline/largest_weights.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "schuss/models/linear/linear_model.h"
#include "schuss/models/sparse_linear/model.h"
#include "schuss/pipeline/explain/background.h"

namespace schuss {
namespace {

// What speaks for a class speaks against the others, so only the positive weights are of interest.
std::vector<NamedWeight> largest_of_pairs(const sparse_linear::SparseLinearModel& model,
                                          const TrainedModel& trained, std::size_t count) {
  const sparse_linear::Parts parts(model.layout(), std::span<const float>(trained.weights));
  std::vector<std::tuple<float, std::uint32_t, std::uint32_t>> all;
  for (std::uint32_t feature = 0; feature < model.pairs().features(); ++feature) {
    model.pairs().for_each_weight(feature, [&](std::uint32_t k, std::size_t place) {
      if (parts.weights[place] > 0) all.emplace_back(-parts.weights[place], feature, k);
    });
  }
  count = std::min(count, all.size());
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(count));
  std::vector<NamedWeight> largest;
  largest.reserve(count);
  for (const auto& [negated, feature, k] : std::span(all).first(count)) {
    largest.push_back(
        {trained.preprocessor.feature_name(feature), trained.preprocessor.classes()[k], -negated});
  }
  return largest;
}

}  // namespace

std::vector<NamedWeight> largest_weights(const TrainedModel& trained, std::size_t count) {
  if (const auto* sparse =
          dynamic_cast<const sparse_linear::SparseLinearModel*>(trained.model.get()))
    return largest_of_pairs(*sparse, trained, count);
  const bool tags = trained.preprocessor.task() == Task::kTagging;
  if (!tags && dynamic_cast<const linear::LinearModel*>(trained.model.get()) == nullptr) return {};
  const Tensor& tensor = trained.model->layout().tensors().front();
  const Buffer<float> weights = tensor_values(tensor, trained.weights);
  const std::size_t features = tensor.shape[1];
  std::map<std::size_t, float> deviations;
  if (trained.background && !tags) {
    for (const auto [feature, deviation] : trained.background->spreads)
      deviations[feature] = deviation;
  }
  const auto effect = [&](std::uint32_t i) -> std::optional<float> {
    if (deviations.empty()) return std::nullopt;
    const auto found = deviations.find(i % features);
    return found != deviations.end() ? weights[i] * found->second : 0;
  };
  std::vector<std::uint32_t> order;
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    if (effect(i).value_or(weights[i]) != 0) order.push_back(i);
  }
  const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(count, order.size()));
  std::ranges::partial_sort(order, end, {}, [&](std::uint32_t i) {
    return std::pair(-std::abs(effect(i).value_or(weights[i])), i);
  });

  const std::vector<std::string>& classes = trained.preprocessor.classes();
  const std::vector<std::string> scores = trained.preprocessor.regression().score_names();
  std::vector<NamedWeight> largest;
  for (const std::uint32_t i : std::span(order.begin(), end)) {
    if (tags) {  // These are [feature][class].
      largest.push_back({trained.preprocessor.feature_name(i / classes.size()),
                         classes[i % classes.size()], weights[i]});
      continue;
    }
    largest.push_back({trained.preprocessor.feature_name(i % features),
                       scores.size() > 1 ? scores[i / features]
                       : classes.empty() ? ""
                                         : classes[classes.size() == 2 ? 1 : i / features],
                       weights[i], effect(i)});
  }
  return largest;
}

}  // namespace schuss
