#include "schuss/report/model_info.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/data/extractor.h"
#include "schuss/pipeline/largest_weights.h"
#include "schuss/report/run_text.h"

namespace schuss::report {
namespace {

constexpr std::size_t kWeightsShown = 20;

std::string weights_text(const TrainedModel& trained) {
  const bool classes = !trained.preprocessor.classes().empty();
  Table table = {{{"feature", classes ? "for class" : "", "weight"}}, 2};
  for (const auto& [feature, output, weight, effect] : largest_weights(trained, kWeightsShown)) {
    table.rows.push_back({printable(feature), printable(output), fmt::format("{:+#.4g}", weight)});
    if (!effect) continue;
    table.rows.back().push_back(fmt::format("{:+#.4g}", *effect));
    if (table.rows.size() == 2) table.rows.front().emplace_back("weight x deviation");
  }
  return table.rows.size() > 1 ? fmt::format("\n{}", to_plain_text(table)) : "";
}

}  // namespace

Json info_json(const TrainedModel& trained) {
  const auto& extractor = trained.preprocessor.layout().extractor;
  const Shape input = extractor ? extractor->input().shape : trained.preprocessor.input_shape();
  Json json = {{"model", trained.model->spec()},
               {"parameters", trained.model->layout().parameters()},
               {"input", {input.channels, input.height, input.width}},
               {"classes", trained.preprocessor.classes()},
               {"l2", trained.penalty.l2},
               {"l1", trained.penalty.l1},
               {"preprocessing", trained.preprocessor.to_json()}};
  if (trained.preprocessor.classes().size() == 2 && !trained.preprocessor.is_multi_label())
    json["positive"] = trained.preprocessor.classes()[trained.decision.positive];
  if (trained.decision.threshold) json["threshold"] = *trained.decision.threshold;
  for_each_tensor(trained, [&](const std::string& name, const Tensor& tensor, auto /*weights*/) {
    json["tensors"][name] = tensor.shape;
  });
  for (const auto& [feature, output, weight, effect] : largest_weights(trained, kWeightsShown)) {
    Json& entry =
        json["largest_weights"].emplace_back(Json{{"feature", feature}, {"weight", weight}});
    if (!trained.preprocessor.classes().empty()) entry["class"] = output;
    if (effect) entry["effect"] = *effect;
  }
  return json;
}

std::string info_text(const TrainedModel& trained) {
  const Layout& layout = trained.model->layout();
  Table tensors = {{{"tensor", "shape", "values"}}, 2};
  for (const Tensor& tensor : layout.tensors()) {
    tensors.rows.push_back({tensor.name, fmt::format("{}", fmt::join(tensor.shape, " x ")),
                            with_commas(tensor.size())});
  }
  return to_plain_text(model_facts(trained)) + "\n" + to_plain_text(tensors) +
         weights_text(trained);
}

}  // namespace schuss::report
