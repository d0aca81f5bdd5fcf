// From examples to what a trainer needs: the family's defaults, the model and its starting weights.
// A whole fit and learning in parts both go through this.
#pragma once

#include <memory>
#include <span>

#include "schuss/models/preconditioner.h"
#include "schuss/pipeline/options.h"
#include "schuss/pipeline/trained_model.h"
#include "schuss/train/trainer.h"

namespace schuss {

/// What training leaves besides the model, for more training to go on from.
struct TrainingState {
  Preconditioner preconditioner;
  FeatureMoments moments;  ///< Those that the preconditioner was found from.
  Handover handover;       ///< In the preconditioner's units.
};

Preconditioner::Terms preconditioner_terms(const TrainOptions& options);

/// Makes a run start from a model's weights, and have its layers unless others are named. The model
/// must outlive the start of the run, which throws Error if the shapes differ.
void go_on_from(const TrainedModel& trained, TrainOptions& options);

class Setup {
 public:
  /// It fills in `options`, whose penalties stay in the examples' own units. They and all other
  /// references must outlive it. The last two are as for a Problem.
  Setup(const Preprocessor& preprocessor, const Examples& examples, std::span<const RowIndex> rows,
        const Preconditioner& preconditioner, TrainOptions& options, std::size_t sampled_from = 0,
        std::function<void(const PartVisitor&)> for_each_part = nullptr);

  /// See Family::run_trials.
  void run_trials(ThreadPool& pool);
  void choose_defaults();
  void choose_online_defaults(const StreamProfile& stream);

  /// Throws UsageError for an option that the model or the optimizer would ignore.
  std::shared_ptr<const Model> make_model() const;

  // The rest are in the preconditioner's units.

  const Examples& examples() const { return examples_; }
  /// Those of `options.start`, or else the model's own.
  Buffer<float> starting_weights(const Model& model, ThreadPool& pool) const;
  TrainerOptions trainer_options(const std::shared_ptr<const Model>& model) const;

 private:
  const Preconditioner& preconditioner_;
  TrainOptions& options_;
  Examples examples_;
  std::span<const RowIndex> rows_;
  Problem problem_;
  const Family& family_;
};

}  // namespace schuss
