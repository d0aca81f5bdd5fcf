#include "schuss/pipeline/train.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/models/linear/refinement.h"
#include "schuss/models/spec.h"
#include "schuss/pipeline/cautions.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/explain/background.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/importance.h"
#include "schuss/pipeline/large/fed_rows.h"
#include "schuss/pipeline/pretrained/fine_tuning.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/quantile_calibration.h"
#include "schuss/pipeline/resume.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

// A program may have set the fields to anything.
void check_ranges(TrainOptions& options) {
  for (const OptionGroup& group : describe(options)) {
    for (const Option& option : group.options) {
      if (const std::optional<std::string> value = option.get()) option.set(*value);
    }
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

bool ran_its_course(const TrainerSummary& summary) {
  const StopReason reason = summary.stop_reason;
  return reason == StopReason::kEpochs || reason == StopReason::kConverged ||
         reason == StopReason::kPatience;
}

// Shows a watcher the weights in their original units.
class OriginalUnitsWatcher final : public WeightWatcher {
 public:
  using Convert = std::function<std::span<const float>(std::span<const float>)>;
  OriginalUnitsWatcher(WeightWatcher* inner, Convert convert)
      : inner_(inner), convert_(std::move(convert)) {}

  bool is_due(const Progress& progress) override {
    return inner_ != nullptr && inner_->is_due(progress);
  }
  void look(const Progress& progress, std::span<const float> weights) override {
    inner_->look(progress, convert_(weights));
  }

 private:
  WeightWatcher* inner_;
  Convert convert_;
};

class Fitting {
 public:
  Fitting(const TrainOptions& options, ThreadPool& pool, const RunSettings& settings)
      : asked_(options), pool_(pool), settings_(settings) {
    check_ranges(asked_);
    if (!settings.resume.empty()) {
      checkpoint_ = open_checkpoint(settings.resume);
      asked_ = resumed_options(*checkpoint_, options);
    }
    result_.options = asked_;
  }

  // `given` must outlive the fitting.
  PreparedData prepare(const TrainingData& given) {
    extracted_ = with_features(
        given, asked_, pool_,
        {.on_notice = settings_.on_notice, .on_extracted = [this](auto... /*counts*/) { poll(); }});
    const TrainingData& data = extracted_ ? *extracted_ : given;
    source_ = &data;
    const auto saved = checkpoint_ ? saved_preprocessor(*checkpoint_) : std::nullopt;
    if (const auto* images = std::get_if<Images>(&data.train.features);
        saved && images != nullptr && images->shape != saved->input_shape()) {
      throw Error("cannot resume {}: its run had other data, or another --image-size",
                  checkpoint_->name());
    }
    PreparedData prepared = prepare_data(data, asked_, pool_, {}, saved ? &*saved : nullptr);
    add_extraction_seconds(data, prepared);
    tell(prepared.notices);
    tell(cautions_for(prepared, asked_));
    if (asked_.folds) folds_ = plan_folds(data, prepared, asked_, pool_);
    if (asked_.split_by && folds_.empty() && (prepared.held_rows.empty() || data.validation))
      tell({fmt::format("--split-by holds out no rows by itself; add {}--validation 0.2",
                        asked_.init ? "" : "--folds 5 or ")});
    if (!data.large) return prepared;
    const Stopwatch clock;
    tell(fed_.emplace(*data.large, prepared.preprocessor, pool_).take_notices());
    prepared.train_seconds += clock.seconds();
    return prepared;
  }

  void make_model(const PreparedData& data, bool runs_trials) {
    data_ = &data;
    TrainOptions& options = result_.options;
    TrainedModel& trained = result_.trained;
    trained.preprocessor = data.preprocessor;
    examples_ = spoil(data.examples, data.rows, data.preprocessor.classes().size(), options.spoil,
                      options.trainer.seed, data.preprocessor.fields());
    suit_to_backbone(data.preprocessor, options.model);
    if (checkpoint_) options.model.model = saved_model(*checkpoint_);
    if (!options.model.model) options.model.model = data.start_spec;
    if (data.start) {
      options.model.support = support_in(*data.start);
      options.start = {[file = data.start](const Layout& layout, std::span<float> weights) {
        read_weights(*file, layout, weights);
      }};
    }
    if (is_one_pass()) {
      options.trainer.epochs = 1;
      suggest(options.trainer.l2, 0.0);  // Rows that are seen once are not overfitted.
    }
    find_preconditioner();
    preconditioner().guard_steps(result_.state.moments, options.trainer);
    setup_.emplace(trained.preprocessor, examples_, data.rows, preconditioner(), options,
                   fed_ ? fed_->training_rows() : 0, fed_ ? fed_->training_parts() : nullptr);
    if (runs_trials) setup_->run_trials(pool_);
    setup_->choose_defaults();
    if (is_one_pass()) suit_to_one_pass(asked_.trainer, options.trainer);
    if (checkpoint_) adopt_checkpoint(*checkpoint_, identity(), options);
    trained.model = setup_->make_model();
    trained.penalty = options.trainer.penalty();
    set_decision();
  }

  void check(const PreparedData& data) {
    make_model(data, /*runs_trials=*/false);
    const std::shared_ptr<const Model>& model = result_.trained.model;
    TrainerOptions method = with_optimizer_defaults(setup_->trainer_options(model));
    suggest(method.lr, 1.0);
    Buffer<float> weights(model->layout().size());
    if (const Start& start = result_.options.start; start.fill)
      start.fill(model->layout(), weights);
    check_metric(weights);
    preconditioner().to_scaled(model->layout(), weights);
    const auto objective = model->objective(setup_->examples(), pool_);
    make_stepper(*objective, weights, method, Plan(method, data.rows.size()), pool_);
  }

  TrainResult run(const PreparedData& data) && {
    const Stopwatch clock;
    make_model(data, /*runs_trials=*/!checkpoint_);
    descend();
    result_.train_seconds = clock.seconds() - result_.eval_seconds;

    const StopReason reason = result_.summary.stop_reason;
    const bool finished = reason != StopReason::kDiverged && reason != StopReason::kInterrupted;
    if (finished) keeping_the_model(&Fitting::conclude);
    if (fed_) tell(fed_->take_notices());
    if (failed_save_) {
      const bool usable = finished && result_.summary.stop_reason != StopReason::kDiverged;
      if (usable && settings_.on_late_failure) settings_.on_late_failure(result_.trained);
      throw Error(*failed_save_);
    }
    result_.eval_seconds = clock.seconds() - result_.train_seconds;
    if (result_.train && !folds_.empty()) keeping_the_model(&Fitting::run_folds);
    return std::move(result_);
  }

 private:
  bool is_one_pass() const { return fed_ && fed_->is_pipe(); }

  const Preconditioner& preconditioner() const { return result_.state.preconditioner; }

  void find_preconditioner() {
    TrainingState& state = result_.state;
    if (const TrainingState* earlier = asked_.start.state) {
      state.preconditioner = earlier->preconditioner;
      state.moments = earlier->moments;
    } else if (asked_.precondition == true && Preconditioner::applies_to(examples_)) {
      state.preconditioner =
          Preconditioner::find(examples_, data_->rows, preconditioner_terms(asked_), state.moments);
    }
  }

  // The result lasts until the next call.
  std::span<const float> in_original_units(std::span<const float> weights) {
    if (preconditioner().is_identity()) return weights;
    converted_ = Buffer<float>(weights);
    preconditioner().to_original(result_.trained.model->layout(), converted_);
    return converted_;
  }

  void tell(const std::vector<std::string>& notices) const {
    for (const std::string& notice : notices) {
      if (settings_.on_notice) settings_.on_notice(notice);
    }
  }

  // Before the first update. A caller may throw here, and a request to stop is heard at that
  // update.
  void poll() const {
    if (settings_.on_progress) settings_.on_progress({});
  }

  const Metadata& identity() {
    if (!identity_.empty()) return identity_;
    if (!fed_ || !fed_->has(RowSet::kTrain)) identity_ = data_identity(examples_);
    if (source_ != nullptr) identity_.merge(portable_identity(*source_, *data_, pool_));
    return identity_;
  }

  std::span<const RowIndex> rows_of(RowSet set) const {
    return set == RowSet::kTrain  ? data_->rows
           : set == RowSet::kTest ? data_->test_rows
                                  : data_->held_rows;
  }

  const Examples& examples_of(RowSet set) const {
    if (set == RowSet::kTest) return *data_->test_examples;
    return set == RowSet::kValidation && data_->held_examples ? *data_->held_examples : examples_;
  }

  bool has(RowSet set) const { return (fed_ && fed_->has(set)) || !rows_of(set).empty(); }

  Metrics measure(RowSet set, std::span<const float> weights) {
    if (fed_ && fed_->has(set)) return fed_->evaluate(set, result_.trained, weights);
    return evaluate(result_.trained, weights, examples_of(set), rows_of(set), pool_);
  }

  // Which figures there are depends on the model and the rows, and not on the weights.
  void check_metric(std::span<const float> weights) {
    if (!asked_.metric) return;
    const bool validates = has(RowSet::kValidation);
    require_metric(*asked_.metric,
                   validates ? measure(RowSet::kValidation, weights)
                             : evaluate(result_.trained, weights, examples_, data_->rows, pool_),
                   validates ? "the validation rows" : "this data");
  }

  void descend() {
    TrainedModel& trained = result_.trained;
    const Model& model = *trained.model;
    Buffer<float> weights = setup_->starting_weights(model, pool_);
    if (starts_fine_tuning(trained.preprocessor) && !checkpoint_) {
      start_fine_tuning(trained, examples_, data_->rows, asked_, weights, pool_,
                        [this] { poll(); });
    }
    if (asked_.metric) check_metric(in_original_units(weights));
    if (settings_.on_start) {
      trained.weights = Buffer<float>(in_original_units(weights));
      settings_.on_start(trained, result_.options);
    }
    const TrainerOptions method = setup_->trainer_options(trained.model);
    const TrainingState* earlier = asked_.start.state;
    const Checkpoints checkpoints = {
        settings_.checkpoint,
        is_one_pass() ? "" : settings_.checkpoint_if_interrupted,
        [this] { return run_identity(asked_, result_.options, identity()); },
        checkpoint_ ? &*checkpoint_ : nullptr,
        [this](const Error& error) {
          if (!failed_save_) tell({fmt::format("{}; training goes on", error.what())});
          failed_save_ = error;
        },
        earlier != nullptr ? &earlier->handover : nullptr,
        settings_.hand_over ? &result_.state.handover : nullptr};
    OriginalUnitsWatcher watcher(settings_.watcher,
                                 std::bind_front(&Fitting::in_original_units, this));
    Observers observers = {.on_progress = settings_.on_progress,
                           .on_epoch = std::bind_front(&Fitting::on_epoch, this),
                           .watcher = &watcher,
                           .keep_history = settings_.keep_history};
    if (has(RowSet::kValidation)) observers.validate = std::bind_front(&Fitting::validate, this);
    if (settings_.converged)
      observers.converged = std::bind_front(&Fitting::ask_caller, this, method.penalty());
    Examples examples = setup_->examples();
    if (asked_.trainer.sampling == "importance") {
      observers.importance = importance_by_loss(model, examples, data_->rows, pool_);
    }
    const auto objective = model.objective(examples, pool_);
    const std::unique_ptr<Feed> feed =
        fed_ ? fed_->make_feed(model, examples_, data_->rows) : nullptr;
    std::optional<linear::LinearRun> refinable;
    if (const linear::LinearModel* linear_model = refinable_model()) {
      refinable.emplace(
          linear::LinearRun{*linear_model, examples, data_->rows, *objective, method, feed.get()});
      if (method.tolerance > 0 && !observers.validate)
        linear::stop_if_held_back(*refinable, observers);
    }
    TrainerSummary& summary = result_.summary = minimize(*objective, weights, data_->rows, method,
                                                         pool_, observers, checkpoints, feed.get());

    if (refinable) refine(*refinable, weights);
    if (summary.stop_reason != StopReason::kDiverged)
      model.finish(weights, examples, data_->rows, pool_);
    calibrate_quantiles(weights);
    preconditioner().to_original(model.layout(), weights);
    trained.weights = std::move(weights);
    if (!summary.history.empty()) loss_ceiling_ = method.loss_ceiling(summary.history.front().loss);
    summary.options.l2 = result_.options.trainer.l2;
    summary.options.l1 = result_.options.trainer.l1;
    summary.options.penalty_scales = {};
    result_.options.trainer = summary.options;
    result_.eval_seconds += summary.observer_seconds;
  }

  // Validation rows serve if there are any, as they chose the epoch that a refit would not know.
  void calibrate_quantiles(std::span<float> weights) {
    const Model& model = *result_.trained.model;
    const Problem problem = problem_of(result_.trained.preprocessor);
    if (fed_ || asked_.trainer.is_textbook() || !ran_its_course(result_.summary) ||
        !QuantileCalibration::suits(problem, model, examples_))
      return;
    QuantileCalibration calibration(problem, model, pool_);
    if (has(RowSet::kValidation)) {
      calibration.measure(in_original_units(weights), examples_of(RowSet::kValidation),
                          rows_of(RowSet::kValidation));
    } else {
      calibration.measure_on_folds(setup_->examples(), data_->rows,
                                   std::bind_front(&Fitting::refit, this));
    }
    calibration.shift_biases(weights);
  }

  // The run again, on some of its rows. There are no weights if it was cut short.
  Buffer<float> refit(std::span<const RowIndex> rows) {
    const Model& model = *result_.trained.model;
    Observers observers = {.keep_history = false};
    if (settings_.on_progress) {
      observers.on_progress = [this](const Progress& /*own*/) {
        return settings_.on_progress(result_.summary.progress);
      };
    }
    TrainerOptions method = result_.summary.options;
    if (method.sampling == "importance") method.sampling.reset();
    Buffer<float> weights = setup_->starting_weights(model, pool_);
    const TrainerSummary summary = minimize(*model.objective(setup_->examples(), pool_), weights,
                                            rows, method, pool_, observers);
    if (summary.stop_reason == StopReason::kInterrupted)
      result_.summary.stop_reason = summary.stop_reason;
    if (!ran_its_course(summary)) return {};
    return weights;
  }

  // Null unless the model is linear, and the method was left to schuss.
  const linear::LinearModel* refinable_model() const {
    const TrainerOptions& asked = asked_.trainer;
    if (asked.optimizer || asked.lr || asked.rule || is_one_pass()) return nullptr;
    return dynamic_cast<const linear::LinearModel*>(result_.trained.model.get());
  }

  void refine(const linear::LinearRun& run, Buffer<float>& weights) {
    const TrainerOptions& asked = asked_.trainer;
    Progress& progress = result_.summary.progress;
    if (!ran_its_course(result_.summary) || !linear::is_held_back(run, weights)) return;

    LbfgsOptions options;
    options.most_steps = std::min(options.most_steps, asked.epochs.value_or(options.most_steps));
    options.on_progress = [&](const Progress& own) {
      return progress.seconds + own.seconds < asked.time_limit.value_or(HUGE_VAL) &&
             (!settings_.on_progress || settings_.on_progress(progress));
    };
    Buffer<float> before;
    if (has(RowSet::kValidation)) before = Buffer<float>(std::span<const float>(weights));
    const Progress refined = linear::refine(run, weights, options, pool_).progress;
    if (refined.updates == 0) return;
    progress.samples_seen += refined.samples_seen;
    progress.updates += refined.updates;
    progress.seconds += refined.seconds;
    const auto held_out_loss = [&](std::span<const float> values) {
      const Metrics metrics = measure(RowSet::kValidation, in_original_units(values));
      return asked_.metric ? cost_by_metric(metrics) : metrics.loss;
    };
    if (!before.empty() && held_out_loss(before) < held_out_loss(weights)) {
      weights = std::move(before);
      return;
    }
    result_.state.handover.state.clear();  // It has SGD's weights.
    tell({fmt::format("nearly collinear features held SGD back, so L-BFGS went on for {} steps",
                      refined.updates)});
  }

  // Lower is better. The loss breaks the ties that a score of counts has.
  double cost_by_metric(const Metrics& metrics) const {
    const std::optional<Figure> figure = figure_for(asked_.metric, figures_of(metrics));
    if (!figure) return HUGE_VAL;
    const bool counts = higher_is_better(figure->key) && !metrics.classes.empty();
    return (higher_is_better(figure->key) ? -figure->value : figure->value) +
           (counts ? 1e-9 * metrics.loss : 0);
  }

  double validate(std::span<const float> weights) {
    const Metrics& metrics =
        validation_.emplace(measure(RowSet::kValidation, in_original_units(weights)));
    result_.validation_curve.push_back({{}, figures_of(metrics)});
    if (asked_.validation_loss) return asked_.validation_loss(metrics);
    if (asked_.metric) return cost_by_metric(metrics);
    // Smoothing holds confidence down on purpose, so there the loss only breaks ties.
    const bool smoothed = result_.options.model.label_smoothing.value_or(0) > 0;
    return smoothed ? 1 - metrics.accuracy.value() + 1e-9 * metrics.loss : metrics.loss;
  }

  bool ask_caller(const Penalty& penalty, const Progress& progress,
                  std::span<const float> weights) {
    const TrainedModel& trained = result_.trained;
    const auto model = [&] {
      return TrainedModel{trained.preprocessor, trained.model,
                          Buffer<float>(in_original_units(weights)), trained.penalty};
    };
    return settings_.converged({progress, weights, penalty.value(trained.model->layout(), weights),
                                validation_ ? &*validation_ : nullptr, model});
  }

  void on_epoch(const Progress& progress, std::span<const float> weights) {
    if (has(RowSet::kValidation)) result_.validation_curve.back().progress = progress;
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
      const Metrics metrics = measure(RowSet::kTest, in_original_units(weights));
      result_.test_curve.push_back({progress, figures_of(metrics)});
    }
    if (settings_.on_epoch) settings_.on_epoch(progress);
  }

  // Starting weights may have learnt any row, the model's own folds ignore time, and spoiled rows
  // are not the data.
  bool trusts_out_of_fold() const {
    const bool in_memory = !is_one_pass() && !(fed_ && fed_->has(RowSet::kTrain));
    const bool spoiled = asked_.spoil.corrupt_labels > 0 || asked_.spoil.outliers > 0;
    return in_memory && !result_.options.start.fill && !asked_.split_by && !spoiled;
  }

  // Where no better figures are to be had.
  bool wants_out_of_fold() const {
    if (data_->test_examples || has(RowSet::kValidation) || asked_.folds) return false;
    return trusts_out_of_fold();
  }

  // Runs a step that follows training. If that fails, the caller still gets the model.
  void keeping_the_model(void (Fitting::*step)()) try { (this->*step)(); } catch (...) {
    if (settings_.on_late_failure) settings_.on_late_failure(result_.trained);
    throw;
  }

  void conclude() {
    if (!settings_.skip_evaluation) keep_background();
    if (asked_.decision.needs_rows() && !tunes_on_folds()) tune_on_held_rows();
    if (!settings_.skip_evaluation) evaluate_result();
  }

  void run_folds() {
    TrainedModel& trained = result_.trained;
    std::optional<CrossValidation>& folded = result_.cross_validation;
    folded = cross_validate(*source_, *data_, folds_, asked_, trained, pool_, settings_);
    if (!tunes_on_folds()) return;
    if (!folded) return tell({"no threshold was chosen, since the folds were not finished"});
    tune_threshold(folded->metrics, "the cross-validated rows");
    measure_folds(*folded, *data_, folds_, trained, pool_);
    evaluate_result();
  }

  bool tunes_on_folds() const { return asked_.decision.needs_rows() && asked_.folds; }

  void set_decision() {
    TrainedModel& trained = result_.trained;
    if (data_->start_spec) trained.decision = decision_in(*data_->start, trained.preprocessor);
    adopt_decision(trained, asked_.decision);
    if (!asked_.decision.needs_rows() || tunes_on_folds() || has(RowSet::kValidation)) return;
    const bool is_ensemble = !trained.preprocessor.fields().empty();
    if (is_ensemble && trusts_out_of_fold()) return;
    throw UsageError(
        "--threshold {} must be chosen on rows that are not learnt; add --validation 0.2, or "
        "choose it later with schuss eval",
        asked_.decision.threshold->text());
  }

  void tune_threshold(const Metrics& metrics, const std::string& rows) {
    tell({choose_threshold(result_.trained, *asked_.decision.threshold, metrics, rows).notice});
  }

  void tune_on_held_rows() {
    const TrainedModel& trained = result_.trained;
    if (has(RowSet::kValidation))
      return tune_threshold(measure(RowSet::kValidation, trained.weights), "the validation rows");
    tune_threshold(evaluate_out_of_fold(trained, examples_, data_->rows, pool_).value_or(Metrics()),
                   "the out-of-fold rows");
  }

  void keep_background() {
    TrainedModel& trained = result_.trained;
    if (!Background::suits(trained)) return;
    trained.background =
        std::make_shared<const Background>(Background::learn(trained, examples_, data_->rows));
  }

  void evaluate_result() {
    const std::span<const float> weights = result_.trained.weights;
    const Metrics metrics = measure(RowSet::kTrain, weights);
    // No later batch has tried the last update, so this is the test of it.
    if (!std::isfinite(metrics.objective) || metrics.loss > loss_ceiling_) {
      result_.summary.stop_reason = StopReason::kDiverged;
      return;
    }
    if (!is_one_pass()) result_.train = metrics;  // A pipe has left only its first rows.
    if (has(RowSet::kValidation)) result_.validation = measure(RowSet::kValidation, weights);
    if (wants_out_of_fold())
      result_.out_of_fold = evaluate_out_of_fold(result_.trained, examples_, data_->rows, pool_);
    if (!data_->test_examples) return;
    result_.test = measure(RowSet::kTest, weights);
    const Progress& end = result_.summary.progress;
    std::erase_if(result_.test_curve,
                  [&](const auto& point) { return point.progress.updates == end.updates; });
    result_.test_curve.push_back({end, figures_of(*result_.test)});
  }

  TrainOptions asked_;
  ThreadPool& pool_;
  const RunSettings& settings_;
  std::optional<Safetensors> checkpoint_;

  std::optional<TrainingData> extracted_;
  const TrainingData* source_ = nullptr;  // Null for data that came prepared.
  const PreparedData* data_ = nullptr;
  std::optional<FedRows> fed_;
  std::vector<Fold> folds_;
  Metadata identity_;  // Of the data.
  Examples examples_;  // Those of `data_`, spoiled if that was asked for.
  std::optional<Setup> setup_;
  Buffer<float> converted_;
  std::optional<Metrics> validation_;  // Of the last epoch.
  std::optional<Error> failed_save_;
  double loss_ceiling_ = std::numeric_limits<double>::infinity();
  TrainResult result_;
};

}  // namespace

TrainResult train(const TrainingData& data, const TrainOptions& options, ThreadPool& pool,
                  const RunSettings& settings) {
  Fitting fitting(options, pool, settings);
  const PreparedData prepared = fitting.prepare(data);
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

}  // namespace schuss
