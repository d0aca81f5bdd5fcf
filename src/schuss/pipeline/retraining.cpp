#include "schuss/pipeline/retraining.h"

#include "schuss/base/text.h"
#include "schuss/models/carried_weights.h"
#include "schuss/models/ensemble/carried_members.h"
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

}  // namespace

TrainedModel grow_model(const TrainedModel& earlier, Preprocessor grown) {
  const Growth growth = grown.growth_from(earlier.preprocessor);
  const bool keeps_decision =
      grown.is_multi_label() || grown.classes() == earlier.preprocessor.classes();
  const Decision decision = keeps_decision ? earlier.decision : Decision();
  if (const auto* sparse = dynamic_cast<const SparseLinearModel*>(earlier.model.get())) {
    auto [model, weights] = sparse_linear::grow(*sparse, earlier.weights, growth, nullptr);
    return {std::move(grown), model, std::move(weights), earlier.penalty, decision};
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
        "and "
        "end with a dense layer; leave them out, or train afresh",
        quote(spec));
  }
  return {std::move(grown), model, std::move(weights), earlier.penalty, decision};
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
