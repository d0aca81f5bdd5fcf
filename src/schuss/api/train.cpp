#include "schuss/api/train.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/api/evaluate.h"
#include "schuss/api/families.h"
#include "schuss/api/importance.h"
#include "schuss/api/resume.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/models/spec.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

void refuse_foreign_options(const Family& family, ModelOptions options) {
  const std::string spec = options.model.value();
  const std::vector<std::string_view> honoured = family.options(spec);
  for (const Option& option : describe(options).options) {
    if (option.name() == "model" || !option.get()) continue;
    if (std::find(honoured.begin(), honoured.end(), option.name()) == honoured.end()) {
      throw UsageError("the model {} has no --{}", quote(spec), option.name());
    }
  }
}

class Fitting {
 public:
  Fitting(const TrainOptions& options, ThreadPool& pool, const RunSettings& settings)
      : asked_(options), pool_(pool), settings_(settings) {
    set_options(asked_, values_of(options));  // Checks each value's range.
    if (!settings.resume.empty()) {
      checkpoint_ = open_checkpoint(settings.resume);
      asked_ = resumed_options(*checkpoint_, options);
    }
    result_.options = asked_;
  }

  const TrainOptions& asked() const { return asked_; }

  void make_model(const PreparedData& data) {
    data_ = &data;
    TrainOptions& options = result_.options;
    TrainedModel& trained = result_.trained;
    trained.preprocessor = data.preprocessor;
    const Problem problem = problem_of(trained.preprocessor);
    examples_ =
        spoil(data.examples, data.rows, problem.classes, options.spoil, options.trainer.seed);

    if (!options.model.model) options.model.model = data.start_spec;
    if (options.trainer.rule) suggest(options.trainer.optimizer, "sgd");
    if (options.trainer.decay_power) suggest(options.trainer.schedule, "1/t");
    const Family& family =
        options.model.model ? family_named(*options.model.model) : default_family(examples_);
    if (problem.task == Task::kTagging &&
        family.task(options.model.model.value_or("crf")) != problem.task) {
      throw Error(
          "the data is sentences, which only --model crf takes; for rows, give --format table");
    }
    family.recommend(problem, examples_, data.rows, options.model, options.trainer);
    if (checkpoint_) adopt_checkpoint(*checkpoint_, examples_, options);
    refuse_foreign_options(family, options.model);
    with_optimizer_defaults(options.trainer);  // Refuses what the optimizer would ignore.

    trained.model = family.make(problem, options.model);
    trained.penalty = options.trainer.penalty();
    trained.weights = Buffer<float>(trained.model->layout().size());
    if (data.start) read_weights(*data.start, trained.model->layout(), trained.weights);
  }

  void check(const PreparedData& data) {
    make_model(data);
    TrainerOptions method = with_optimizer_defaults(result_.options.trainer);
    suggest(method.lr, 1.0);
    const auto objective = result_.trained.model->objective(examples_, pool_);
    make_stepper(*objective, result_.trained.weights, method, Plan(method, data.rows.size()),
                 pool_);
  }

  TrainResult run(const PreparedData& data) && {
    const Stopwatch clock;
    make_model(data);
    if (TrainedModel& trained = result_.trained; !data.start) {
      trained.model->initialize(trained.weights, examples_, data.rows, asked_.trainer.seed, pool_);
    }
    if (settings_.on_start) settings_.on_start(result_.trained, result_.options);
    descend();
    result_.train_seconds = clock.seconds() - result_.eval_seconds;

    const StopReason reason = result_.summary.stop_reason;
    const bool finished = reason != StopReason::kDiverged && reason != StopReason::kInterrupted;
    if (finished && !settings_.skip_evaluation) evaluate_result();
    result_.eval_seconds = clock.seconds() - result_.train_seconds;
    return std::move(result_);
  }

 private:
  void descend() {
    const Checkpoints checkpoints = {settings_.checkpoint, settings_.checkpoint_if_interrupted,
                                     [this, identity = Metadata()]() mutable {
                                       if (identity.empty())
                                         identity =
                                             run_identity(asked_, result_.options, examples_);
                                       return identity;
                                     },
                                     checkpoint_ ? &*checkpoint_ : nullptr};
    Observers observers = {.on_progress = settings_.on_progress,
                           .on_epoch = std::bind_front(&Fitting::on_epoch, this),
                           .watcher = settings_.watcher};
    if (!data_->held_rows.empty()) {
      observers.validate = [this](std::span<const float> weights) {
        const Metrics metrics =
            evaluate(result_.trained, weights, examples_, data_->held_rows, pool_);
        result_.validation_curve.push_back({{}, figures_of(metrics)});
        // Smoothing holds confidence down on purpose, so there the loss only breaks ties.
        const bool smoothed = result_.options.model.label_smoothing.value_or(0) > 0;
        return smoothed ? 1 - metrics.accuracy.value() + 1e-9 * metrics.loss : metrics.loss;
      };
    }
    Examples reweighted = examples_;
    if (asked_.trainer.sampling == "importance") {
      observers.importance =
          importance_by_loss(*result_.trained.model, reweighted, data_->rows, pool_);
    }
    const auto objective = result_.trained.model->objective(reweighted, pool_);
    result_.summary = minimize(*objective, result_.trained.weights, data_->rows,
                               result_.options.trainer, pool_, observers, checkpoints);
    result_.options.trainer = result_.summary.options;
    if (const auto& history = result_.summary.history; !history.empty()) {
      loss_ceiling_ = objective->loss_ceiling(history.front().loss);
    }
    result_.eval_seconds += result_.summary.observer_seconds;
  }

  void on_epoch(const Progress& progress, std::span<const float> weights) {
    if (!data_->held_rows.empty()) result_.validation_curve.back().progress = progress;
    // A run that backs off to a lower rate starts again.
    if (progress.epochs_done == 1) {
      result_.test_curve.clear();
      auto& curve = result_.validation_curve;
      if (!curve.empty()) curve.erase(curve.begin(), curve.end() - 1);
    }
    // Each of the first epochs, and then ever more rarely. The last is evaluated anyway.
    const auto& curve = result_.test_curve;
    const bool due =
        curve.empty() || 4 * progress.epochs_done >= 5 * curve.back().progress.epochs_done;
    if (settings_.follow_test && data_->test_examples && due &&
        progress.epochs_done < progress.planned_epochs) {
      const Metrics metrics =
          evaluate(result_.trained, weights, *data_->test_examples, data_->test_rows, pool_);
      result_.test_curve.push_back({progress, figures_of(metrics)});
    }
    if (settings_.on_epoch) settings_.on_epoch(progress);
  }

  void evaluate_result() {
    const TrainedModel& trained = result_.trained;
    const Metrics metrics = evaluate(trained, trained.weights, examples_, data_->rows, pool_);
    // No later batch has tried the last update, so this is the test of it.
    if (!std::isfinite(metrics.loss) || metrics.loss > loss_ceiling_) {
      result_.summary.stop_reason = StopReason::kDiverged;
      return;
    }
    result_.train = metrics;
    if (!data_->held_rows.empty())
      result_.validation = evaluate(trained, trained.weights, examples_, data_->held_rows, pool_);
    if (!data_->test_examples) return;
    result_.test =
        evaluate(trained, trained.weights, *data_->test_examples, data_->test_rows, pool_);
    const Progress& end = result_.summary.progress;
    std::erase_if(result_.test_curve,
                  [&](const auto& point) { return point.progress.updates == end.updates; });
    result_.test_curve.push_back({end, figures_of(*result_.test)});
  }

  TrainOptions asked_;
  ThreadPool& pool_;
  const RunSettings& settings_;
  std::optional<Safetensors> checkpoint_;

  const PreparedData* data_ = nullptr;
  Examples examples_;  // Those of `data_`, spoiled if that was asked for.
  double loss_ceiling_ = std::numeric_limits<double>::infinity();
  TrainResult result_;
};

}  // namespace

TrainResult train(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  Fitting fitting(options, pool, settings);
  const PreparedData prepared = prepare_data(data, fitting.asked(), pool);
  for (const std::string& notice : prepared.notices) {
    if (settings.on_notice) settings.on_notice(notice);
  }
  TrainResult result = std::move(fitting).run(prepared);
  result.train_seconds += prepared.train_seconds;
  result.eval_seconds += prepared.test_seconds;
  return result;
}

TrainResult train(const PreparedData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  return Fitting(options, pool, settings).run(data);
}

void check_fit(const PreparedData& data, const TrainOptions& options, ThreadPool& pool) {
  Fitting(options, pool, {}).check(data);
}

std::string explain_divergence(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  const bool unscaled = result.options.preprocess.scale == "none";
  return fmt::format(
      "training diverged at update {}: the rate of {:g} is probably too high{}; lower --lr, or "
      "leave it out",
      with_commas(summary.progress.updates), summary.options.lr.value_or(0),
      unscaled ? " for unscaled data" : "");
}

NamedMetrics named_metrics(const TrainResult& result) {
  NamedMetrics sets;
  if (result.train) sets.emplace_back("train", &*result.train);
  if (result.validation) sets.emplace_back("validation", &*result.validation);
  if (result.test) sets.emplace_back("test", &*result.test);
  return sets;
}

Json to_json(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  Json json = {{"model", result.trained.model->spec()},
               {"parameters", result.trained.model->layout().parameters()},
               {"samples_seen", summary.progress.samples_seen},
               {"updates", summary.progress.updates},
               {"epochs", summary.progress.epochs_done},
               {"stop_reason", name_of(summary.stop_reason)},
               {"train_seconds", result.train_seconds},
               {"eval_seconds", result.eval_seconds},
               {"settings", values_of(result.options)}};
  if (summary.best_epoch > 0) json["best_epoch"] = summary.best_epoch;
  for (const auto& [name, metrics] : named_metrics(result)) json[name] = to_json(*metrics);
  return json;
}

}  // namespace schuss
