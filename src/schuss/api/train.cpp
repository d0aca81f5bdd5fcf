#include "schuss/api/train.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/api/evaluate.h"
#include "schuss/api/families.h"
#include "schuss/api/resume.h"
#include "schuss/base/random.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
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
  Fitting(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
          const RunSettings& settings)
      : data_(data), asked_(options), pool_(pool), settings_(settings) {
    set_options(asked_, values_of(options));  // Checks each value's range.
    if (!settings.resume.empty()) {
      checkpoint_ = open_checkpoint(settings.resume);
      asked_ = resumed_options(*checkpoint_, options);
    }
    if (asked_.init) start_.emplace(*asked_.init);
    result_.options = asked_;
  }

  void prepare() {
    split_rows();
    prepare_examples();
    make_model();
  }

  TrainResult run() && {
    const Stopwatch clock;
    prepare();
    if (settings_.on_start) settings_.on_start(result_.trained, result_.options);
    descend();
    result_.train_seconds = clock.seconds() - result_.eval_seconds;

    const StopReason reason = result_.summary.stop_reason;
    if (reason != StopReason::kDiverged && reason != StopReason::kInterrupted) evaluate_result();
    result_.eval_seconds = clock.seconds() - result_.train_seconds;
    return std::move(result_);
  }

 private:
  void split_rows() {
    rows_ = all_rows(data_.train.rows());
    if (asked_.validation.value_or(0) == 0) return;
    const auto held = static_cast<std::ptrdiff_t>(std::ceil(*asked_.validation * rows_.size()));
    if (held == std::ssize(rows_)) throw Error("--validation leaves no rows to train on");
    Random(asked_.trainer.seed, Purpose::kHoldOut).shuffle(std::span(rows_));
    held_rows_.assign(rows_.end() - held, rows_.end());
    rows_.resize(rows_.size() - held);
    std::sort(rows_.begin(), rows_.end());
    std::sort(held_rows_.begin(), held_rows_.end());
  }

  // A model of ours given to --init brings its architecture, its classes and its preprocessing,
  // without which its weights would mean something else.
  Preprocessor choose_preprocessor() {
    std::optional<std::string>& spec = result_.options.model.model;
    if (start_ && start_->metadata().contains("schuss.format")) {
      const TrainedModel earlier = decode_model(*start_);
      if (!spec) spec = earlier.model->spec();
      return earlier.preprocessor;
    }
    const std::optional<Task> task = spec ? family_named(*spec).task(*spec) : std::nullopt;
    return Preprocessor::learn(data_.train, rows_, task, asked_.preprocess, pool_);
  }

  void prepare_examples() {
    const Preprocessor& preprocessor = result_.trained.preprocessor = choose_preprocessor();
    std::vector<std::string> notices;
    examples_ = labelled_examples(preprocessor, data_.train, pool_, notices);
    rows_ = weighted_rows(examples_, std::move(rows_));
    held_rows_ = weighted_rows(examples_, std::move(held_rows_));
    for (const RowIndex row : examples_.classes.empty() ? std::span<RowIndex>() : rows_) {
      if (examples_.classes[row] != kUnknownClass) continue;
      throw Error("{}, row {}: its class is not one of those that the --init model knows",
                  data_.train.source, row + 1);
    }
    // Now, so that a test set that does not fit is refused before the work of training.
    if (data_.test) {
      const Stopwatch clock;
      test_examples_ = labelled_examples(preprocessor, *data_.test, pool_, notices);
      test_rows_ = weighted_rows(*test_examples_, all_rows(data_.test->rows()));
      result_.eval_seconds += clock.seconds();
    }
    for (const std::string& notice : notices) {
      if (settings_.on_notice) settings_.on_notice(notice);
    }
  }

  void make_model() {
    TrainOptions& options = result_.options;
    TrainedModel& trained = result_.trained;
    const Problem problem = problem_of(trained.preprocessor);
    const Family& family =
        options.model.model ? family_named(*options.model.model) : default_family(examples_);
    family.recommend(problem, examples_, rows_, options.model, options.trainer);
    if (checkpoint_) adopt_checkpoint(*checkpoint_, examples_, options);
    refuse_foreign_options(family, options.model);
    with_optimizer_defaults(options.trainer);  // Refuses what the optimizer would ignore.

    trained.model = family.make(problem, options.model);
    trained.penalty = options.trainer.penalty();
    trained.weights = Buffer<float>(trained.model->layout().size());
    if (start_) {
      read_weights(*start_, trained.model->layout(), trained.weights);
    } else {
      trained.model->initialize(trained.weights, examples_, rows_, options.trainer.seed, pool_);
    }
  }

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
                           .on_epoch = std::bind_front(&Fitting::on_epoch, this)};
    if (!held_rows_.empty()) {
      observers.validate = [this](std::span<const float> weights) {
        const Metrics metrics = evaluate(result_.trained, weights, examples_, held_rows_, pool_);
        result_.validation_curve.push_back({{}, figures_of(metrics)});
        return metrics.loss;
      };
    }
    const auto objective = result_.trained.model->objective(examples_, pool_);
    result_.summary = minimize(*objective, result_.trained.weights, rows_, result_.options.trainer,
                               pool_, observers, checkpoints);
    result_.options.trainer = result_.summary.options;
    if (const auto& history = result_.summary.history; !history.empty()) {
      loss_ceiling_ = objective->loss_ceiling(history.front().loss);
    }
    result_.eval_seconds += result_.summary.observer_seconds;
  }

  void on_epoch(const Progress& progress, std::span<const float> weights) {
    if (!held_rows_.empty()) result_.validation_curve.back().progress = progress;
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
    if (settings_.follow_test && test_examples_ && due &&
        progress.epochs_done < progress.planned_epochs) {
      const Metrics metrics =
          evaluate(result_.trained, weights, *test_examples_, test_rows_, pool_);
      result_.test_curve.push_back({progress, figures_of(metrics)});
    }
    if (settings_.on_epoch) settings_.on_epoch(progress);
  }

  void evaluate_result() {
    const TrainedModel& trained = result_.trained;
    const Metrics metrics = evaluate(trained, trained.weights, examples_, rows_, pool_);
    // No later batch has tried the last update, so this is the test of it.
    if (!std::isfinite(metrics.loss) || metrics.loss > loss_ceiling_) {
      result_.summary.stop_reason = StopReason::kDiverged;
      return;
    }
    result_.train = metrics;
    if (!held_rows_.empty())
      result_.validation = evaluate(trained, trained.weights, examples_, held_rows_, pool_);
    if (!test_examples_) return;
    result_.test = evaluate(trained, trained.weights, *test_examples_, test_rows_, pool_);
    const Progress& end = result_.summary.progress;
    std::erase_if(result_.test_curve,
                  [&](const auto& point) { return point.progress.updates == end.updates; });
    result_.test_curve.push_back({end, figures_of(*result_.test)});
  }

  const TrainingData& data_;
  TrainOptions asked_;
  ThreadPool& pool_;
  const RunSettings& settings_;
  std::optional<Safetensors> checkpoint_;
  std::optional<Safetensors> start_;

  Examples examples_;
  std::vector<RowIndex> rows_;
  std::vector<RowIndex> held_rows_;
  std::optional<Examples> test_examples_;
  std::vector<RowIndex> test_rows_;
  double loss_ceiling_ = std::numeric_limits<double>::infinity();
  TrainResult result_;
};

}  // namespace

TrainResult train(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  return Fitting(data, options, pool, settings).run();
}

void check_fit(const TrainingData& data, const TrainOptions& options, ThreadPool& pool) {
  Fitting(data, options, pool, {}).prepare();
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
