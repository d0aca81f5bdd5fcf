#include "schuss/models/net/image_recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/net/architecture.h"
#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

// Each convolution halves the image and doubles the channels, until it is at most 6 pixels across.
std::string convolutions_for(Shape input) {
  std::size_t side = std::min(input.height, input.width);
  if (side < 6) return "dense(128) relu";
  if (side < 20) return "conv(32,3,pad=1) maxpool(2) relu";
  std::size_t channels = input.channels == 1 ? 16 : 32;
  const std::size_t stride = side >= 96 ? 2 : 1;
  std::string layers = fmt::format("conv({},5,stride={}) maxpool(2) relu", channels, stride);
  for (side = ((side - 5) / stride + 1) / 2; side > 6; side = (side - 2) / 2) {
    channels = std::min<std::size_t>(2 * channels, 128);
    layers += fmt::format(" conv({},3) maxpool(2) relu", channels);
  }
  return layers;
}

// One spelling for each list of layers, so that the default is known when it is written out.
std::string canonical(std::string_view text) {
  Architecture layers = parse_layers(text);
  std::erase_if(layers, [](const LayerSpec& layer) { return layer.kind == LayerKind::kFlatten; });
  return to_text(layers);
}

// The learning rate falls with the number of updates, and with the noise of a small batch. But Adam
// moves a weight by about the rate at each update, so the rates must sum to enough to train at all.
double adam_rate(const TrainerOptions& trainer, std::size_t rows, double most) {
  const double batch = std::min<double>(*trainer.batch_size, rows);
  const double updates = std::max(*trainer.epochs * rows / batch, 1.0);
  const double stable =
      std::min(most, 0.08 / std::cbrt(updates)) * std::sqrt(std::min(batch / 128, 1.0));
  return std::ceil(1e5 * std::clamp(3 / updates, stable, most)) / 1e5;
}

}  // namespace

void recommend_for_images(const Problem& problem, std::size_t rows, ModelOptions& model,
                          TrainerOptions& trainer) {
  const bool classifies = problem.task == Task::kClassification;
  const std::size_t outputs = problem.scores();
  const std::string head = fmt::format("dense({}) relu dense({})",
                                       std::clamp<std::size_t>(4 * outputs, 128, 512), outputs);
  const std::string usual = convolutions_for(problem.input) + " " + head;
  suggest(model.model, usual);
  if (lower_case(*model.model) == "mlp") model.model = "dense(256) relu " + head;
  const bool default_layers = canonical(*model.model) == canonical(usual);
  // Fewer images take more passes, though less time in all.
  suggest_epochs(trainer, std::clamp<long>(std::lround(2500 / std::sqrt(rows)), 3, 60));
  suggest(trainer.batch_size, std::clamp<std::size_t>(std::bit_floor(rows / 64), 16, 128));
  if (trainer.optimizer && trainer.lr) return;

  suggest(trainer.optimizer, "adam");
  suggest(trainer.schedule, "one-cycle");
  if (trainer.optimizer->starts_with("adam")) {
    trainer.lr_is_suggestion = !trainer.lr;
    // Only the default layers are known to be stable at the higher rate.
    suggest(trainer.lr, adam_rate(trainer, rows, default_layers ? 0.01 : 0.005));
    suggest(trainer.momentum, 0.7);
    suggest(trainer.beta2, 0.9);
  }
  if (!classifies) return;
  // A little smoothing gives all the benefit in accuracy. More only flattens the probabilities.
  suggest(model.label_smoothing, 0.02);
  // Augmentation helps only once each image is seen several times.
  const std::size_t side = std::min(problem.input.height, problem.input.width);
  if (default_layers && side >= 20 && *trainer.epochs >= 5) suggest(model.shift, (side + 12) / 24);
}

}  // namespace schuss::net
