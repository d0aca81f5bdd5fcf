#include "schuss/pipeline/validation/cross_validation.h"

#include <algorithm>

#include "schuss/base/stopwatch.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/train.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

// Fewer rows could suggest another task.
TrainOptions with_task_of(const Preprocessor& preprocessor, TrainOptions options) {
  if (preprocessor.task() == Task::kClassification) options.preprocess.task = "classification";
  if (preprocessor.task() == Task::kRegression) options.preprocess.task = "regression";
  return options;
}

// The rows to set aside, so that only the fold's own are trained on.
std::vector<RowIndex> all_but_training(const Fold& fold, std::size_t rows) {
  std::vector<RowIndex> others;
  std::ranges::set_difference(all_rows(rows), fold.train, std::back_inserter(others));
  return others;
}

Metrics evaluate_stored(const TrainedModel& trained, StoredScores& scores, const Examples& examples,
                        std::span<const RowIndex> rows, ThreadPool& pool) {
  Metrics metrics = evaluate(trained, scores, examples, rows, pool);
  metrics.objective += trained.penalty.value(trained.model->layout(), trained.weights);
  return metrics;
}

}  // namespace

std::vector<Fold> plan_folds(const TrainingData& data, const PreparedData& whole,
                             const TrainOptions& options, ThreadPool& pool) {
  if (whole.preprocessor.task() == Task::kTagging)
    throw UsageError("--folds is not for taggers; use --validation or --test");
  return Splitter(data.train, options, pool)
      .folds(weighted_rows(whole.examples, all_rows(data.train.rows())), options.folds.value(),
             options.trainer.seed);
}

void measure_folds(CrossValidation& result, const PreparedData& whole, std::span<const Fold> folds,
                   const TrainedModel& trained, ThreadPool& pool) {
  StoredScores& scores = *result.scores;
  result.folds.clear();
  for (const Fold& fold : folds)
    result.folds.push_back(
        figures_of(evaluate_stored(trained, scores, whole.examples, fold.held, pool)));
  result.metrics = evaluate_stored(trained, scores, whole.examples, scores.rows(), pool);
}

std::optional<CrossValidation> cross_validate(const TrainingData& data, const PreparedData& whole,
                                              std::span<const Fold> folds,
                                              const TrainOptions& options,
                                              const TrainedModel& trained, ThreadPool& pool,
                                              const RunSettings& settings) {
  const Stopwatch clock;
  const TrainingData& source = whole.extracted ? *whole.extracted : data;
  const TrainingData without_test = {.train = source.train, .validation = source.validation};
  TrainOptions each = with_task_of(trained.preprocessor, options);
  if (each.decision.needs_rows()) each.decision.threshold.reset();  // Only their scores are used.
  const RunSettings quietly = {
      .skip_evaluation = true, .keep_history = false, .on_progress = settings.on_progress};
  CrossValidation result = {.scores = std::make_shared<StoredScores>(trained, data.train.rows())};
  for (std::size_t index = 0; index < folds.size(); ++index) {
    const Fold& fold = folds[index];
    if (settings.on_fold) settings.on_fold(index);
    PreparedData prepared;
    TrainResult run;
    try {
      prepared = prepare_data(without_test, each, pool, all_but_training(fold, data.train.rows()));
      run = train(prepared, each, pool, quietly);
    } catch (const Error& error) {
      throw Error("in fold {} of --folds: {}", index + 1, error.what());
    }
    if (run.summary.stop_reason == StopReason::kInterrupted) return std::nullopt;
    if (run.summary.stop_reason == StopReason::kDiverged)
      throw DivergedFold("in fold {} of --folds: {}", index + 1, explain_divergence(run));
    result.scores->add(*run.trained.model->scorer(run.trained.weights), prepared.preprocessor,
                       prepared.rows.size(), prepared.examples, fold.held, pool);
  }
  measure_folds(result, whole, folds, trained, pool);
  result.seconds = clock.seconds();
  return result;
}

std::optional<Metrics> evaluate_out_of_fold(const TrainedModel& trained, const Examples& examples,
                                            std::span<const RowIndex> rows, ThreadPool& pool) {
  constexpr std::size_t kLeastRows = 20;  // Fewer would say next to nothing.
  constexpr std::size_t kMostScores = 1 << 24;
  const std::vector<RowIndex> sample = spread_sample(rows, kMostScores / trained.model->outputs());
  const std::vector<HeldOutPart> parts =
      trained.model->held_out_parts(trained.weights, examples, sample, pool);
  if (parts.empty()) return std::nullopt;
  StoredScores scores(trained, examples.rows());
  for (const HeldOutPart& part : parts)
    scores.add(*part.scorer, trained.preprocessor, rows.size(), examples, part.rows, pool);
  if (scores.rows().size() < kLeastRows) return std::nullopt;
  return evaluate_stored(trained, scores, examples, scores.rows(), pool);
}

}  // namespace schuss
