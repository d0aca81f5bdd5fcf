#include "schuss/models/net/family.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/models/net/network.h"
#include "schuss/models/net/table_recipe.h"
#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

// The hidden layers of the named networks.
constexpr const char* kPaperLayers =
    "conv(10,5) maxpool(2) relu conv(20,5) maxpool(2) relu flatten dense(50) relu";
constexpr const char* kPaperLayersWithDropout =
    "conv(10,5) maxpool(2) relu conv(20,5) dropout2d(0.5) maxpool(2) relu flatten dense(50) relu "
    "dropout(0.5)";

std::string perceptron_layers(Shape input) {
  return input.size() >= 1024 && input.pixels() == 1 ? "dense(64) relu"
                                                     : "dense(128) relu dense(64) relu";
}

// Convolutions halve the image until it is at most 6 pixels across, and a dense layer reads that.
std::string image_layers(Shape input) {
  std::size_t side = std::min(input.height, input.width);
  if (side < 6) return perceptron_layers(input);
  if (side < 20) return "conv(32,3,pad=1) maxpool(2) relu dense(256) relu";
  const std::size_t stride = side >= 96 ? 2 : 1;
  std::string layers = fmt::format("conv(32,5,stride={}) maxpool(2) relu", stride);
  side = ((side - 5) / stride + 1) / 2;
  for (std::size_t channels = 32; side > 6; channels = std::min<std::size_t>(2 * channels, 128)) {
    layers += fmt::format(" conv({},3) maxpool(2) relu", channels);
    side = (side - 2) / 2;
  }
  return layers + " dense(256) relu";
}

std::string layers_of(const std::optional<std::string>& spec, const Problem& problem) {
  const std::string name = lower_case(spec.value_or(""));
  std::string hidden;
  if (!spec) hidden = image_layers(problem.input);
  if (name == "mlp") hidden = perceptron_layers(problem.input);
  if (name == "cnn") hidden = kPaperLayers;
  if (name == "cnn-dropout") hidden = kPaperLayersWithDropout;
  if (hidden.empty()) return *spec;
  return fmt::format("{} dense({})", hidden,
                     problem.task == Task::kRegression ? 1 : problem.classes);
}

class NetworkFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override {
    const std::string name = lower_case(spec);
    return name == "cnn" || name == "cnn-dropout" || name == "mlp" || starts_with_layer(spec) ||
           spec.find('(') != std::string_view::npos;
  }

  std::optional<Task> task(std::string_view /*spec*/) const override { return std::nullopt; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    if (problem.input.pixels() == 1) {
      return recommend_for_table(problem, examples, rows, model, trainer);
    }
    model.model = layers_of(model.model, problem);
    suggest(trainer.batch_size, std::clamp<std::size_t>(std::bit_floor(rows.size() / 64), 16, 128));
    suggest(trainer.epochs, 6);
    if (trainer.optimizer && trainer.lr) return;
    suggest(trainer.optimizer, "adam");
    suggest(trainer.schedule, "one-cycle");
    if (trainer.optimizer->starts_with("adam")) {
      trainer.lr_is_suggestion = !trainer.lr;
      suggest(trainer.lr, 0.005);
      suggest(trainer.momentum, 0.7);
      suggest(trainer.beta2, 0.9);
    }
    if (problem.task == Task::kClassification) suggest(model.label_smoothing, 0.1);
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    const Augmentation augmentation = {options.shift.value_or(0), options.flip.value_or(0)};
    if (problem.input.pixels() == 1 && (augmentation.shift > 0 || augmentation.flip > 0)) {
      throw UsageError("--shift and --flip need images");
    }
    if (problem.task != Task::kClassification && options.label_smoothing.value_or(0) > 0) {
      throw UsageError("--label-smoothing needs classes, and the labels are numbers to predict");
    }
    return std::make_unique<Network>(parse_layers(layers_of(options.model, problem)), problem,
                                     options.label_smoothing.value_or(0), augmentation);
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override {
    return {"label-smoothing", "shift", "flip"};
  }
};

}  // namespace

const Family& family() {
  static const NetworkFamily instance;
  return instance;
}

}  // namespace schuss::net
