#include "schuss/pipeline/retraining.h"

#include "schuss/base/text.h"
#include "schuss/models/carried_weights.h"
#include "schuss/models/ensemble/carried_members.h"
#include "schuss/models/left_out_centres.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/models/net/architecture.h"
#include "schuss/models/net/family.h"
#include "schuss/models/sparse_linear/family.h"
#include "schuss/models/sparse_linear/model.h"
#include "schuss/pipeline/families.h"

namespace schuss {
namespace {

using sparse_linear::SparseLinearModel;

// Only a network's spec counts the classes.
std::string spec_for(const std::string& earlier, std::size_t classes) {
  if (&family_named(earlier) != &net::family() || classes == 0) return earlier;
  net::Architecture layers = net::parse_layers(earlier);
  if (layers.back().kind == net::LayerKind::kDense) layers.back().outputs = classes;
  return net::to_text(layers);
}

// New columns can make rows so wide that these models no longer centre every feature. The biases
// or the clusters' centres then make up for that.
void absorb_centres(const Preprocessor& earlier, TrainedModel& grown) {
  const auto* sparse = dynamic_cast<const SparseLinearModel*>(grown.model.get());
  const bool is_linear = dynamic_cast<const linear::LinearModel*>(grown.model.get()) != nullptr;
  if (sparse == nullptr && !is_linear && earlier.task() != Task::kClustering) return;
  const std::vector<float> added = centres_left_out(grown.preprocessor);
  if (added.empty() || !centres_left_out(earlier).empty()) return;
  const std::vector<Tensor>& tensors = grown.model->layout().tensors();
  const TensorView<float> first = {tensors.front(), grown.weights};
  for (std::size_t j = 0; j < added.size(); ++j) {
    const auto take_from_bias = [&](std::size_t k, float weight) {
      grown.weights[tensors[1].offset + k] -= weight * added[j];
    };
    if (sparse != nullptr) {
      sparse->pairs().for_each_weight(
          j, [&](std::size_t k, std::size_t place) { take_from_bias(k, grown.weights[place]); });
    } else if (is_linear) {
      for (std::size_t k = 0; k < first.rows(); ++k) take_from_bias(k, first.at(k, j));
    } else {
      for (std::size_t k = 0; k < first.rows(); ++k) first.at(k, j) += added[j];
    }
  }
}

}  // namespace

TrainedModel grow_model(const TrainedModel& earlier, Preprocessor grown) {
  const Growth growth = grown.growth_from(earlier.preprocessor);
  const bool keeps_decision =
      grown.is_multi_label() || grown.classes() == earlier.preprocessor.classes();
  const Decision decision = keeps_decision ? earlier.decision : Decision();
  const auto finished = [&](std::shared_ptr<const Model> model, Buffer<float> weights) {
    TrainedModel trained = {std::move(grown), std::move(model), std::move(weights), earlier.penalty,
                            decision};
    absorb_centres(earlier.preprocessor, trained);
    return trained;
  };
  if (const auto* sparse = dynamic_cast<const SparseLinearModel*>(earlier.model.get())) {
    auto [model, weights] = sparse_linear::grow(*sparse, earlier.weights, growth, nullptr);
    return finished(model, std::move(weights));
  }
  const std::string spec = spec_for(earlier.model->spec(), grown.classes().size());
  const std::shared_ptr<const Model> model =
      family_named(spec).make(problem_of(grown), {.model = spec});
  Buffer<float> weights(model->layout().size());
  if (const auto* members = dynamic_cast<const ensemble::Ensemble*>(model.get())) {
    carry_members(dynamic_cast<const ensemble::Ensemble&>(*earlier.model), earlier.weights,
                  *members, weights, growth);
  } else if (!carry_weights(earlier.model->layout(), earlier.weights, model->layout(), weights,
                            growth)) {
    throw Error(
        "the model {} cannot take in new columns, categories or classes, since it does not start "
        "and end with a dense layer; leave them out, or train afresh",
        quote(spec));
  }
  return finished(model, std::move(weights));
}

void widen_support(PreparedData& data, const TrainerOptions& trainer) {
  if (data.start_spec != sparse_linear::kName) return;
  TrainedModel trained = decode_model(*data.start);
  const sparse_linear::Support more = sparse_linear::usual_support(
      problem_of(trained.preprocessor), data.examples, data.rows, trainer);
  auto [model, weights] =
      sparse_linear::grow(dynamic_cast<const SparseLinearModel&>(*trained.model), trained.weights,
                          trained.preprocessor.growth_from(trained.preprocessor), &more);
  trained.model = model;
  trained.weights = std::move(weights);
  data.start = std::make_shared<const Safetensors>(data.start->name(), encode_model(trained));
}

void grow_state(TrainingState& state, const Sources& features, const Examples& examples,
                std::span<const RowIndex> rows) {
  state.handover = {state.handover.samples_seen};
  const auto spread = [&]<class T>(std::vector<T>& values, const auto& new_value) {
    if (values.empty()) return;
    std::vector<T> grown(features.size());
    for (std::size_t j = 0; j < grown.size(); ++j)
      grown[j] = features[j] == kNew ? static_cast<T>(new_value(j)) : values[features[j]];
    values = std::move(grown);
  };
  Scaling scaling = state.preconditioner.scaling();
  spread(scaling.centre, [](std::size_t /*feature*/) { return 0; });
  spread(scaling.scale, [](std::size_t /*feature*/) { return 1; });
  state.preconditioner = Preconditioner(std::move(scaling));

  FeatureMoments part;
  part.add(examples, rows, {});
  const double times = state.moments.totals.weight / part.totals.weight;
  for (const auto sums :
       {&FeatureMoments::present, &FeatureMoments::values, &FeatureMoments::squares})
    spread(state.moments.*sums, [&](std::size_t j) { return times * (part.*sums)[j]; });
}

}  // namespace schuss
