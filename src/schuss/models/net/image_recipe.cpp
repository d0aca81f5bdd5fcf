// The recipe follows airbench (Jordan 2024): whitened patches, blocks of two convolutions with
// batch normalisation, Muon, and flips that alternate. Here the patches are pooled before the first
// block, which halves the work and costs little accuracy.
#include "schuss/models/net/image_recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/kernels/precision.h"
#include "schuss/models/net/architecture.h"
#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

// Epochs are this over the square root of the number of images: more for few, in less time in all.
constexpr double kEpochsOfOneImage = 1500;
constexpr double kLeastEpochs = 3;
constexpr double kMostEpochs = 40;

// The channels of the last block but one. They come in whole vectors.
constexpr double kGreyWidth = 32;
constexpr double kColourWidth = 64;
constexpr std::size_t kLeastWidth = 16;
constexpr std::size_t kMostWidth = 512;

// The powers of --effort that multiply them. Work grows as the width to a power of about 1.7.
constexpr double kWidthGrowth = 0.3;
constexpr double kEpochGrowth = 0.5;

// From this effort, a block on the unpooled patches gains more than the epochs that it costs.
constexpr double kFullSizeEffort = 7;
constexpr double kFullSizeWork = 1.75;

// Below these sides, in pixels, an image gets no convolution, and no pooling.
constexpr std::size_t kLeastSide = 6;
constexpr std::size_t kLeastPooledSide = 12;

// Batch normalisation needs enough rows for its statistics, and holds them all in memory.
constexpr std::size_t kLeastNormalisedRows = 8;
constexpr std::size_t kMostNormalisedPixels = 1 << 22;

std::size_t side_of(Shape input) { return std::min(input.height, input.width); }

double usual_epochs(std::size_t rows) {
  return std::clamp(kEpochsOfOneImage / std::sqrt(rows), kLeastEpochs, kMostEpochs);
}

bool keeps_full_size(const TrainerOptions& trainer) { return trainer.effort >= kFullSizeEffort; }

std::uint64_t epochs_for(std::size_t rows, const TrainerOptions& trainer) {
  const double epochs = usual_epochs(rows) * std::pow(trainer.effort.value_or(1), kEpochGrowth) /
                        (keeps_full_size(trainer) ? kFullSizeWork : 1);
  return trainer.epochs.value_or(std::llround(std::clamp(epochs, 1.0, 1e9)));
}

// Without --effort, a run of fewer epochs than usual is taken for one of less effort.
double width_for(Shape input, std::size_t rows, const TrainerOptions& trainer) {
  const double usual = input.channels == 1 ? kGreyWidth : kColourWidth;
  if (trainer.effort) return usual * std::pow(*trainer.effort, kWidthGrowth);
  return usual * std::sqrt(std::min(*trainer.epochs / std::round(usual_epochs(rows)), 1.0));
}

// Writes a list of layers, and follows the image's shorter side through them.
class LayerWriter {
 public:
  LayerWriter(Shape input, bool normalises)
      : channels_(input.channels), side_(side_of(input)), normalises_(normalises) {}

  std::size_t side() const { return side_; }

  // Whitens patches with `margin` pixels around their centres. Strides of up to 4 bring a large
  // image to about 64 pixels, before the pooling.
  void stem(std::size_t outputs, std::size_t margin, bool pads, bool pools) {
    const std::size_t stride = std::clamp<std::size_t>((side_ + 32) / 64, 1, 4);
    margin = std::max(margin, stride);
    const std::size_t size = 2 * margin + 1;
    const std::size_t pad = pads ? margin : 0;
    const std::size_t patch = size * size * channels_;
    const bool whitens = patch <= limits::kWhitenedValues;
    add({whitens ? LayerKind::kWhiten : LayerKind::kConv,
         std::min(outputs, 2 * patch / kLeastWidth * kLeastWidth), size, stride, pad});
    if (pools && side_ >= kLeastPooledSide) pool();
    add({LayerKind::kRelu});
  }

  void convolution(std::size_t outputs, bool pads, bool pools) {
    add({LayerKind::kConv, outputs, 3, 1, pads ? 1U : 0U});
    if (pools) pool();
    if (normalises_) add({LayerKind::kBatchNorm});
    add({LayerKind::kGelu});
  }

  void pool() { add({LayerKind::kMaxPool, 0, 2, 2}); }

  std::string with_head(std::size_t scores) {
    add({LayerKind::kDense, scores});
    return to_text(layers_);
  }

 private:
  void add(const LayerSpec& layer) {
    layers_.push_back(layer);
    if (layer.size > 0) side_ = layer.output_length(side_);
  }

  std::size_t channels_;
  std::size_t side_;
  bool normalises_;
  Architecture layers_;
};

constexpr std::size_t kLastSide = 5;  // Blocks halve the image until it is at most this.

std::size_t halvings(std::size_t side) { return side <= kLastSide ? 0 : 1 + halvings(side / 2); }

std::size_t in_vectors(double channels) {
  const auto vectors = std::llround(std::min<double>(channels, 2 * kMostWidth) / kLeastWidth);
  return std::max<std::size_t>(vectors, 1) * kLeastWidth;
}

// Each block doubles the channels. Those before the last three stay as wide as the stem.
std::string deep_layers(const Problem& problem, double width, bool normalises, bool full_size) {
  LayerWriter writer(problem.input, normalises);
  writer.stem(in_vectors(width / (full_size ? 4 : 2)), 1, /*pads=*/true, /*pools=*/!full_size);
  for (std::size_t left = std::max<std::size_t>(halvings(writer.side()), 2); left > 0; --left) {
    const std::size_t channels = in_vectors(left == 1 ? 2 * width : left == 2 ? width : width / 2);
    writer.convolution(channels, /*pads=*/true, /*pools=*/writer.side() > kLastSide);
    writer.convolution(channels, /*pads=*/true, /*pools=*/false);
  }
  if (writer.side() >= 4) writer.pool();
  return writer.with_head(problem.scores());
}

// A narrower network would leave vectors part empty, so this one has half the convolutions instead.
std::string shallow_layers(const Problem& problem, bool normalises) {
  LayerWriter writer(problem.input, normalises);
  const bool has_room = writer.side() >= 2 * kLeastPooledSide;
  writer.stem(kLeastWidth, has_room ? 2 : 1, /*pads=*/!has_room, /*pools=*/true);
  while (writer.side() > 8) writer.convolution(kLeastWidth, /*pads=*/true, /*pools=*/true);
  writer.convolution(2 * kLeastWidth, /*pads=*/false, /*pools=*/false);
  return writer.with_head(problem.scores());
}

std::string dense_layers(const Problem& problem, std::size_t first_units) {
  const std::size_t scores = problem.scores();
  return fmt::format("dense({}) relu dense({}) relu dense({})", first_units,
                     std::clamp<std::size_t>(4 * scores, 128, 512), scores);
}

std::string default_layers(const Problem& problem, std::size_t rows, bool mirrors,
                           const TrainerOptions& trainer) {
  if (side_of(problem.input) < kLeastSide) return dense_layers(problem, 128);
  const std::size_t batch = std::min<std::size_t>(trainer.batch_size.value_or(128), rows);
  const bool normalises =
      !trainer.batch_size ||
      (batch >= kLeastNormalisedRows && batch * problem.input.pixels() <= kMostNormalisedPixels);
  const double width = width_for(problem.input, rows, trainer);
  return (mirrors ? "mirror " : "") +
         (width < kLeastWidth ? shallow_layers(problem, normalises)
                              : deep_layers(problem, width, normalises, keeps_full_size(trainer)));
}

double updates_of(const TrainerOptions& trainer, std::size_t rows) {
  return std::max(1.0 * *trainer.epochs * rows / std::min<double>(*trainer.batch_size, rows), 1.0);
}

// The learning rate falls with the noise of a small batch, and in a run of many updates.
double muon_rate(const TrainerOptions& trainer, std::size_t rows, bool has_start) {
  constexpr double kRate = 0.02;  // At a batch of 128.
  constexpr double kShortRun = 350;
  constexpr double kRetrainingShare = 0.2;  // What has been learnt would not survive the whole.
  const auto batch = static_cast<double>(std::min<std::uint64_t>({*trainer.batch_size, rows, 512}));
  return two_digits(kRate * std::sqrt(batch / 128) *
                    std::pow(std::min(kShortRun / updates_of(trainer, rows), 1.0), 0.4) *
                    (has_start ? kRetrainingShare : 1));
}

// Adam's rate falls in the same way. But it moves a weight by about the rate at each update, so the
// rates must sum to enough to train at all.
double adam_rate(const TrainerOptions& trainer, std::size_t rows) {
  const double batch = std::min<double>(*trainer.batch_size, rows);
  const double updates = updates_of(trainer, rows);
  const double stable = std::min(kMostDeepAdamRate, 0.08 / std::cbrt(updates)) *
                        std::sqrt(std::min(batch / 128, 1.0));
  return std::ceil(1e5 * std::clamp(3 / updates, stable, kMostDeepAdamRate)) / 1e5;
}

void suggest_method(const Problem& problem, std::size_t rows, bool is_recipe,
                    TrainerOptions& trainer) {
  suggest(trainer.optimizer, is_recipe ? "muon" : "adam");
  const bool is_muon = trainer.optimizer == "muon";
  suggest(trainer.schedule, is_muon ? "linear" : "one-cycle");
  if (!is_muon && !trainer.optimizer->starts_with("adam")) return;
  suggest_rate(trainer,
               is_muon ? muon_rate(trainer, rows, problem.has_start) : adam_rate(trainer, rows));
  suggest(trainer.momentum, is_muon ? 0.6 : 0.7);
  suggest(trainer.beta2, is_muon ? 0.95 : 0.9);
}

// Longer runs take larger batches. An epoch keeps several, and large images bound the memory.
std::size_t muon_batch(Shape input, std::size_t rows, std::uint64_t epochs) {
  const double batch = std::min({0.55 * std::sqrt(1.0 * epochs * rows), rows / 8.0,
                                 1.0 * kMostNormalisedPixels / input.pixels()});
  return std::bit_floor(static_cast<std::size_t>(std::clamp(batch, 16.0, 256.0)));
}

// The more often an image is seen, the further it moves, up to a tenth of its side. Shifts only
// slow a run that shows each view fewer than four times.
std::size_t shift_for(Shape input, std::uint64_t epochs, bool mirrors) {
  const std::size_t side = side_of(input);
  if (epochs < (mirrors ? 8 : 4)) return 0;
  return std::min<std::size_t>(std::llround(side * std::sqrt(epochs) / 64), side / 10);
}

}  // namespace

void recommend_for_images(const Problem& problem, std::size_t rows, ModelOptions& model,
                          TrainerOptions& trainer) {
  const bool is_textbook = trainer.is_textbook();
  model.epoch_rows = rows;
  if (!model.model) {
    trainer.epochs = epochs_for(rows, trainer);
    model.model = default_layers(problem, rows, model.flip > 0 && !is_textbook, trainer);
  }
  if (lower_case(*model.model) == "mlp") model.model = dense_layers(problem, 256);
  const Architecture layers = parse_layers(*model.model);
  const auto has = [&](LayerKind kind) {
    return std::ranges::count(layers, kind, &LayerSpec::kind) > 0;
  };
  const bool is_recipe = has(LayerKind::kWhiten) && has(LayerKind::kBatchNorm);
  if (is_recipe) {
    suggest_epochs(trainer, usual_epochs(rows));
    suggest(trainer.batch_size, muon_batch(problem.input, rows, *trainer.epochs));
  } else {  // Adam needs more passes, in smaller batches.
    suggest_epochs(trainer, std::clamp<long>(std::lround(2500 / std::sqrt(rows)), 3, 60));
    suggest(trainer.batch_size, std::clamp<std::size_t>(std::bit_floor(rows / 64), 16, 128));
  }
  if (is_textbook) return;

  suggest_method(problem, rows, is_recipe, trainer);
  // Narrower filters spend their time in the transforms, which bfloat16 does not speed up.
  const auto is_wide = [](const LayerSpec& layer) {
    return layer.size > 0 && layer.outputs >= 128;
  };
  if (is_recipe && kernels::has_bfloat16() && std::ranges::any_of(layers, is_wide)) {
    suggest(model.precision, "bf16");
  }
  if (has(LayerKind::kMirror)) suggest(model.flip, 0.5);
  if (problem.task != Task::kClassification) return;
  // Smoothing flattens the probabilities. Much of it repays that only in a run that is long enough
  // to learn its rows by heart.
  const double effort = is_recipe ? trainer.effort.value_or(1) : 1;
  suggest(model.label_smoothing, two_digits(0.02 * std::clamp(effort, 1.0, 5.0)));
  const std::size_t shift = shift_for(problem.input, *trainer.epochs, model.flip > 0);
  if (has(LayerKind::kWhiten) && shift > 0) suggest(model.shift, shift);
}

bool could_gain_by_mirroring(const Problem& problem, std::size_t rows, const ModelOptions& model,
                             const TrainerOptions& trainer) {
  return !model.model && !model.flip && !trainer.is_textbook() &&
         side_of(problem.input) >= kLeastSide && epochs_for(rows, trainer) > 1;
}

}  // namespace schuss::net
