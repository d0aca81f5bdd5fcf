#include "schuss/sklearn/recipe.h"

#include "schuss/models/spec.h"
#include "schuss/pipeline/families.h"

namespace schuss::estimator {
namespace {

class NativeRecipe final : public Recipe {
 public:
  ModelOptions model_options(const Job& job) const override {
    TrainerOptions trainer = job.options.trainer;
    suggest(trainer.l2, 0.0);  // The layers do not depend on it, and finding one takes trials.
    return recommend(job, trainer).model;
  }

  void fit(Job& job) const override {
    const TrainerOptions trainer = recommend(job, job.options.trainer).trainer;
    job.learnt.trained.penalty = trainer.penalty();
    job.descend({trainer}, {}, true);
  }

  Method endless_method(const Job& job) const override {
    TrainerOptions trainer = job.options.trainer;
    if (trainer.schedule.value_or("constant") != "constant" || trainer.warmup ||
        trainer.average_from || trainer.sampling || trainer.batch_size == kFullBatch) {
      throw UsageError(
          "partial_fit does not know how long its run is, so it cannot honour --schedule, "
          "--warmup, --average-from, --sampling or a full batch");
    }
    suggest(trainer.optimizer, "adam");
    suggest(trainer.lr, trainer.optimizer->starts_with("adam") ? 0.001 : 0.01);
    suggest(trainer.batch_size, 64U);
    return {trainer};
  }
};

}  // namespace

const Recipe& native_recipe() {
  static const NativeRecipe recipe;
  return recipe;
}

Recommended recommend(const Job& job, TrainerOptions trainer) {
  Recommended choices = {job.options.model, std::move(trainer)};
  const std::optional<std::string>& spec = choices.model.model;
  (spec ? family_named(*spec) : family_named("mlp"))
      .recommend(problem_of(job.learnt.trained.preprocessor), job.examples, job.rows, choices.model,
                 choices.trainer);
  return choices;
}

void scale_row_weights(Examples& examples, double factor) {
  if (factor == 1) return;
  Buffer<float> weights(examples.rows());
  for (RowIndex row = 0; row < weights.size(); ++row) {
    weights[row] = static_cast<float>(factor * examples.weight(row));
  }
  examples.weights = std::move(weights);
}

}  // namespace schuss::estimator
