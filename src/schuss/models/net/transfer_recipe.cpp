#include "schuss/models/net/transfer_recipe.h"

#include <algorithm>
#include <cmath>

#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

// A head costs next to nothing beside its features, so it is trained until it has converged.
constexpr std::size_t kHeadBatch = 64;
constexpr std::size_t kLeastHeadUpdates = 3000;
constexpr std::size_t kLeastHeadEpochs = 20;

// These scale with the features' total variance V, which differs from one network to another. The
// learning rate is kHeadRate / sqrt(V). The L2 penalty on the summed loss is V times its constant,
// and so amounts to a prior on the spread of the scores. Regression's noisy targets need more.
constexpr double kHeadRate = 0.05;
constexpr double kClassPenalty = 0.08;
constexpr double kTargetPenalty = 0.4;

// An epoch of fine-tuning costs about as much as the features did, so --effort counts them. Fewer
// than three gain nothing. The rate is a hundredth or so of a ResNet's folded weights.
constexpr std::size_t kTuningBatch = 32;
constexpr double kLeastTuningEpochs = 3;
constexpr std::size_t kLeastTuningUpdates = 40;  // For the scores to regain their size.
constexpr double kTuningRate = 5e-4;
constexpr double kTuningMomentum = 0.6;
// Moving activations by a pixel is much like moving the picture by their stride. In smaller ones,
// too much would be lost at the edge.
constexpr std::size_t kLeastShiftedSide = 12;

double total_variance(const Examples& examples, std::span<const RowIndex> rows) {
  constexpr std::size_t kSampleRows = 2000;
  const auto& images = std::get<Images>(examples.features);
  const auto& values = std::get<Array<float>>(images.pixels);
  const std::size_t size = images.shape.size();
  if (!examples.scaling.scale.empty()) return static_cast<double>(size);
  const std::size_t count = std::min(rows.size(), kSampleRows);
  std::vector<double> means(size);
  double variance = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const float* row = &values[rows[i * rows.size() / count] * size];
    for (std::size_t j = 0; j < size; ++j) {
      means[j] += row[j] / static_cast<double>(count);
      variance += double{row[j]} * row[j] / static_cast<double>(count);
    }
  }
  for (const double mean : means) variance -= mean * mean;
  return variance > 1e-6 ? variance : 1;
}

// Muon's steps are scaled to suit Adam's rates, and trials of its own would outlast fine-tuning.
void suggest_adam(TrainerOptions& trainer, double lr) {
  suggest(trainer.optimizer, "adam");
  suggest(trainer.schedule, "one-cycle");
  if (!trainer.optimizer->starts_with("adam") && trainer.optimizer != "muon") return;
  suggest_rate(trainer, two_digits(lr));
}

void recommend_for_head(const Problem& problem, const Examples& examples,
                        std::span<const RowIndex> rows, TrainerOptions& trainer) {
  const std::size_t count = problem.row_count(rows);
  suggest(trainer.batch_size, kHeadBatch);
  suggest(trainer.epochs,
          std::max(kLeastHeadEpochs, epochs_for_updates(kLeastHeadUpdates, count, kHeadBatch)));
  if (trainer.is_textbook()) return;
  const double variance = total_variance(examples, rows);
  suggest_adam(trainer, kHeadRate / std::sqrt(variance));
  const double penalty = problem.task == Task::kClassification ? kClassPenalty : kTargetPenalty;
  suggest(trainer.l2, two_digits(penalty * variance / static_cast<double>(count)));
}

void recommend_for_fine_tuning(const Problem& problem, std::size_t rows, ModelOptions& model,
                               TrainerOptions& trainer) {
  const double epochs = std::clamp(std::round(trainer.effort.value_or(1)), kLeastTuningEpochs, 1e9);
  suggest(trainer.batch_size, kTuningBatch);
  suggest(trainer.epochs, std::max(static_cast<std::size_t>(epochs),
                                   epochs_for_updates(kLeastTuningUpdates, rows, kTuningBatch)));
  if (trainer.is_textbook()) return;
  suggest_adam(trainer, kTuningRate);
  if (trainer.optimizer->starts_with("adam")) suggest(trainer.momentum, kTuningMomentum);
  const std::size_t side = std::min(problem.input.height, problem.input.width);
  if (problem.task == Task::kClassification && side >= kLeastShiftedSide) suggest(model.shift, 1U);
}

}  // namespace

std::string head_layers(const std::optional<std::string>& spec, const Problem& problem) {
  if (spec && lower_case(*spec) != "mlp") return *spec;
  return fmt::format("{}dense({})", spec ? "dense(256) gelu " : "", problem.scores());
}

void recommend_for_transfer(const Problem& problem, const Examples& examples,
                            std::span<const RowIndex> rows, ModelOptions& model,
                            TrainerOptions& trainer) {
  if (problem.input.pixels() > 1)
    return recommend_for_fine_tuning(problem, problem.row_count(rows), model, trainer);
  model.model = head_layers(model.model, problem);
  recommend_for_head(problem, examples, rows, trainer);
}

}  // namespace schuss::net
