#include "schuss/pipeline/run/model_choice.h"

#include "schuss/models/spec.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/resume.h"
#include "schuss/pipeline/run/threshold.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

// The file of --init gives the starting weights, and the model unless one is named.
void adopt_start(const PreparedData& data, TrainOptions& options) {
  if (!options.model.model) options.model.model = data.start_spec;
  if (!data.start) return;
  options.model.support = support_in(*data.start);
  options.start = {[file = data.start](const Layout& layout, std::span<float> weights) {
    read_weights(*file, layout, weights);
  }};
}

void find_preconditioner(const TrainOptions& asked, const RowSets& sets, TrainingState& state) {
  if (const TrainingState* earlier = asked.start.state) {
    state.preconditioner = earlier->preconditioner;
    state.moments = earlier->moments;
  } else if (asked.precondition == true && Preconditioner::applies_to(sets.examples())) {
    state.preconditioner = Preconditioner::find(sets.examples(), sets.rows(),
                                                preconditioner_terms(asked), state.moments);
  }
}

// With no end in sight, the learning rate cannot aim for one.
void suit_to_one_pass(const TrainerOptions& asked, TrainerOptions& chosen) {
  if (!named_schedule(chosen.schedule.value_or("constant")).depends_on_length()) return;
  if (asked.schedule)
    throw UsageError("--one-pass has no known length for --schedule {}", *asked.schedule);
  chosen.schedule = "1/t";
  chosen.decay_power = 0.5;
}

}  // namespace

Setup choose_model(const RunRequest& request, const RowSets& sets, bool runs_trials,
                   ThreadPool& pool, TrainResult& result) {
  const auto& [asked, checkpoint] = request;
  TrainOptions& options = result.options = asked;
  TrainedModel& trained = result.trained;
  trained.preprocessor = sets.prepared().preprocessor;
  suit_to_backbone(trained.preprocessor, options.model);
  if (checkpoint) options.model.model = saved_model(*checkpoint);
  adopt_start(sets.prepared(), options);
  if (sets.is_one_pass()) {
    options.trainer.epochs = 1;
    suggest(options.trainer.l2, 0.0);  // Rows that are seen once are not overfitted.
  }
  find_preconditioner(asked, sets, result.state);
  result.state.preconditioner.guard_steps(result.state.moments, options.trainer);

  FedRows* const fed = sets.fed();
  Setup setup(trained.preprocessor, sets.examples(), sets.rows(), result.state.preconditioner,
              options, fed != nullptr ? fed->training_rows() : 0,
              fed != nullptr ? fed->training_parts() : nullptr);
  if (runs_trials) setup.run_trials(pool);
  setup.choose_defaults();
  if (sets.is_one_pass()) suit_to_one_pass(asked.trainer, options.trainer);
  if (checkpoint) adopt_checkpoint(*checkpoint, sets.identity(), options);
  trained.model = setup.make_model();
  trained.penalty = options.trainer.penalty();
  set_decision(trained, asked, sets);
  return setup;
}

}  // namespace schuss
