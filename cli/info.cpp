#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "command.h"
#include "console.h"
#include "schuss/base/text.h"
#include "schuss/detect/summary.h"
#include "schuss/pipeline/largest_weights.h"
#include "schuss/report/run_text.h"

namespace schuss::cli {
namespace {

constexpr std::size_t kWeightsShown = 20;

Json info_json(const TrainedModel& trained) {
  const Shape input = trained.preprocessor.input_shape();
  Json json = {{"model", trained.model->spec()},
               {"parameters", trained.model->layout().parameters()},
               {"input", {input.channels, input.height, input.width}},
               {"classes", trained.preprocessor.classes()},
               {"l2", trained.penalty.l2},
               {"l1", trained.penalty.l1},
               {"preprocessing", trained.preprocessor.to_json()}};
  if (trained.preprocessor.classes().size() == 2)
    json["positive"] = trained.preprocessor.classes()[trained.decision.positive];
  if (trained.decision.threshold) json["threshold"] = *trained.decision.threshold;
  for (const Tensor& tensor : trained.model->layout().tensors())
    json["tensors"][tensor.name] = tensor.shape;
  for (const auto& [feature, output, weight, effect] : largest_weights(trained, kWeightsShown)) {
    Json& entry =
        json["largest_weights"].emplace_back(Json{{"feature", feature}, {"weight", weight}});
    if (!trained.preprocessor.classes().empty()) entry["class"] = output;
    if (effect) entry["effect"] = *effect;
  }
  return json;
}

std::string weights_text(const TrainedModel& trained) {
  const bool classes = !trained.preprocessor.classes().empty();
  report::Table table = {{{"feature", classes ? "for class" : "", "weight"}}, 2};
  for (const auto& [feature, output, weight, effect] : largest_weights(trained, kWeightsShown)) {
    table.rows.push_back({printable(feature), printable(output), fmt::format("{:+#.4g}", weight)});
    if (!effect) continue;
    table.rows.back().push_back(fmt::format("{:+#.4g}", *effect));
    if (table.rows.size() == 2) table.rows.front().emplace_back("weight x deviation");
  }
  return table.rows.size() > 1 ? fmt::format("\n{}", to_plain_text(table)) : "";
}

std::string info_text(const TrainedModel& trained) {
  const Layout& layout = trained.model->layout();
  report::Table tensors = {{{"tensor", "shape", "values"}}, 2};
  for (const Tensor& tensor : layout.tensors()) {
    tensors.rows.push_back({tensor.name, fmt::format("{}", fmt::join(tensor.shape, " x ")),
                            with_commas(tensor.size())});
  }
  return to_plain_text(report::model_facts(trained)) + "\n" + to_plain_text(tensors) +
         weights_text(trained);
}

class InfoCommand final : public Command {
 public:
  Description describe() override {
    return {"info",
            "Describe a model file",
            {{"MODEL", "A file that train -o wrote", &path_}},
            {{"Output", {json_option(json_)}}},
            {"schuss info model.safetensors"}};
  }

  int run() override {
    const Safetensors file(path_);
    if (detect::is_detector(file)) {
      const detect::Detector detector = detect::decode_detector(file);
      json_ ? print_json(to_json(detector)) : print(to_plain_text(facts_of(detector)));
      return kDone;
    }
    const TrainedModel trained = decode_model(file);
    json_ ? print_json(info_json(trained)) : print(info_text(trained));
    return kDone;
  }

 private:
  std::string path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_info_command() { return std::make_unique<InfoCommand>(); }

}  // namespace schuss::cli
