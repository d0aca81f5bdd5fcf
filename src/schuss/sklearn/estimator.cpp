#include "schuss/sklearn/estimator.h"

#include <algorithm>

#include "schuss/base/stopwatch.h"
#include "schuss/models/spec.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/retraining.h"

namespace schuss::sklearn {
namespace {

void start_from(const Tensors& given, const Preprocessor& preprocessor, TrainOptions& options) {
  if (given.empty()) return;
  options.start = {[=, fill = options.start.fill](const Layout& layout, std::span<float> weights) {
    if (fill) fill(layout, weights);
    store_tensors(with_replaced(tensors_of(preprocessor, layout, weights), given), preprocessor,
                  layout, weights);
  }};
}

void tell(const Hooks& hooks, std::span<const std::string> notices) {
  if (hooks.on_notices && !notices.empty()) hooks.on_notices(notices);
}

}  // namespace

Estimator::Estimator(Options options, std::vector<std::string> classes)
    : options_(std::move(options)), classes_(std::move(classes)) {
  if (options_.train.preprocess.class_weights)
    throw UsageError("give class_weight, not --class-weights");
  if (options_.train.decision.threshold || options_.train.decision.positive)
    throw UsageError("only schuss.train and schuss.Classifier take threshold and positive");
}

Estimator::Estimator(Learnt learnt)
    : classes_(learnt.predictor->trained().preprocessor.classes()), learnt_(std::move(learnt)) {}

// Also tells `data` what its labels are.
TrainOptions Estimator::train_options(Dataset& data) const {
  TrainOptions options = options_.train;
  if (!data.labels) return options;
  options.preprocess.task = classes_.empty() ? "regression" : "classification";
  data.labels->names = classes_;
  data.labels->are_classes = !classes_.empty();
  return options;
}

bool Estimator::fit(Dataset data, const Learnt* warm, const Tensors& start, ThreadPool& pool,
                    const Hooks& hooks) {
  TrainOptions options = train_options(data);
  const TrainedModel* earlier = warm != nullptr ? &warm->predictor->trained() : nullptr;
  if (earlier != nullptr) {
    go_on_from(*earlier, options);
    if (options_.stand_in == "mlp") options.start.state = &warm->state;
  }
  if (!std::holds_alternative<Images>(data.features)) suggest(options.model.model, "mlp");
  PreparedData prepared = prepare_data({std::move(data)}, options, pool, {},
                                       earlier != nullptr ? &earlier->preprocessor : nullptr);
  tell(hooks, prepared.notices);
  start_from(start, prepared.preprocessor, options);
  conventions_->adapt_fit(prepared, options);

  // A caller who ends the fit gets the model that it last saw, so nothing may follow that epoch.
  bool ended_by_caller = false;
  const auto poll = [&](const Progress& /*progress*/) {
    if (hooks.poll) hooks.poll();
    return !ended_by_caller;
  };
  const auto ends_fit = [&](const EpochEnd& end) {
    const Epoch& epoch = record_epoch(end);
    ended_by_caller =
        hooks.on_epoch && hooks.on_epoch(end.progress.epochs_done, epoch, end.model());
    return ended_by_caller || conventions_->ends_fit(epoch, end.weights);
  };
  TrainResult result =
      train(prepared, options, pool,
            {.skip_evaluation = true,
             .keep_history = false,
             .hand_over = conventions_->keeps_optimizer(),
             .on_start = std::bind_front(&Conventions::on_start, conventions_.get()),
             .on_progress = poll,
             .converged = ends_fit});
  const StopReason reason = result.summary.stop_reason;
  if (reason == StopReason::kDiverged) report_divergence();
  keep(std::move(result), prepared.rows.size());
  return reason == StopReason::kEpochs && (options_.tol || options.trainer.tolerance > 0) &&
         options_.stand_in != "kmeans";
}

const Epoch& Estimator::record_epoch(const EpochEnd& end) {
  const Progress& progress = end.progress;
  Epoch& epoch =
      learnt_.last = {progress.samples_seen, progress.updates, progress.seconds,
                      conventions_->reported_loss(progress.loss, end.penalty, end.weights)};
  if (end.validation != nullptr) epoch.validation_score = score_of(*end.validation);
  learnt_.history.resize(progress.epochs_done - 1);  // A run that backs off starts again.
  learnt_.history.push_back(epoch);
  return epoch;
}

void Estimator::keep(TrainResult result, std::size_t rows) {
  learnt_.state = std::move(result.state);
  const TrainerSummary& summary = result.summary;
  // The optimizer's state belongs to the last epoch's weights.
  if (summary.best_epoch > 0 && summary.best_epoch < summary.progress.epochs_done)
    learnt_.state.handover = {};
  learnt_.parts_from = learnt_.last.samples_seen;
  const TargetMoments targets = result.trained.preprocessor.target_moments();
  const auto count = static_cast<double>(rows);
  learnt_.notes = {.target_rows = count,
                   .target_mean = targets.mean,
                   .target_squares = count * targets.deviation * targets.deviation};
  learnt_.predictor = std::make_shared<const Predictor>(std::move(result.trained));
}

void Estimator::partial_fit(Dataset data, const Tensors& start, ThreadPool& pool,
                            const Hooks& hooks) {
  const Stopwatch clock;
  Examples examples;
  std::vector<RowIndex> rows;
  std::vector<std::string> notices;
  if (learner_ || learnt_.predictor) {
    if (data.labels) data.labels->are_classes = !classes_.empty();
    take_in_news(data, pool, notices);
    const TrainedModel* known = learner_ ? nullptr : &learnt_.predictor->trained();
    examples =
        (learner_ ? learner_->preprocessor() : known->preprocessor).apply(data, pool, notices);
    rows = weighted_rows(examples, all_rows(examples.rows()));
    if (rows.empty()) return;
    if (!learner_) {
      TrainOptions options = options_.train;
      go_on_from(*known, options);
      start_learner(known->copy(), std::move(options), examples);
    }
  } else {
    TrainOptions options = train_options(data);
    if (!std::holds_alternative<Images>(data.features)) suggest(options.model.model, "mlp");
    options.validation.reset();
    PreparedData prepared = prepare_data({std::move(data)}, options, pool);
    start_from(start, prepared.preprocessor, options);
    std::tie(examples, rows, notices) =
        std::tuple(prepared.examples, prepared.rows, prepared.notices);
    start_learner({prepared.preprocessor}, std::move(options), examples);
  }
  tell(hooks, notices);

  Epoch& last = learnt_.last;
  conventions_->adapt_part(examples, rows, last);
  const std::size_t count = rows.size();
  is_behind_ = true;
  const std::optional<double> loss = learner_->learn(examples, std::move(rows), pool, hooks.poll);
  if (!loss) report_divergence();
  learnt_.assigned.clear();
  OnlineTrainer& trainer = learner_->trainer();
  last.samples_seen += count;
  last.updates += divide_up(count, trainer.batch_size());
  last.seconds += clock.seconds();
  if (!conventions_->records_parts()) return;
  last.loss = conventions_->reported_loss(*loss, trainer.penalty(), trainer.weights());
  last.validation_score = Epoch().validation_score;
  learnt_.history.push_back(last);
}

void Estimator::take_in_news(Dataset data, ThreadPool& pool, std::vector<std::string>& notices) {
  const Preprocessor& known =
      learner_ ? learner_->preprocessor() : learnt_.predictor->trained().preprocessor;
  const bool has_new_classes = classes_.size() != known.classes().size();
  if (!has_new_classes && !std::holds_alternative<Table>(data.features)) return;
  if (has_new_classes) data.labels->names = classes_;
  const std::vector<RowIndex> rows = all_rows(data.rows());
  std::optional<Preprocessor> grown = known.grown(data, rows, options_.train.preprocess, pool);
  if (!grown) return;
  const Growth growth = grown->growth_from(known);
  notices = grown->doubts();
  std::vector<std::string> told_later;
  const Examples examples = grown->apply(data, pool, told_later);
  end_learner();
  learnt_.predictor = std::make_shared<const Predictor>(
      grow_model(learnt_.predictor->trained(), *std::move(grown)));
  grow_state(learnt_.state, growth.features, examples, weighted_rows(examples, rows));
  learnt_.notes.rows_at_review = 0;
  learnt_.assigned.clear();
}

void Estimator::start_learner(TrainedModel trained, TrainOptions options, const Examples& first) {
  Handover& handover = learnt_.state.handover;
  if (handover.state.empty()) learnt_.parts_from = learnt_.last.samples_seen;
  // A linear model steps on single rows, and its schedule counts all that it has seen.
  if (options_.stand_in == "linear") handover.updates = learnt_.last.samples_seen;
  if (options.precondition != true && !learnt_.state.preconditioner.is_identity()) {
    learnt_.state = {.handover = {handover.samples_seen, handover.updates}};
  }
  conventions_ = conventions_for(options_);
  conventions_->adapt_parts(trained.preprocessor, first, learnt_.parts_from, options);
  learner_ = std::make_unique<OnlineLearner>(
      std::move(trained), std::move(options), learnt_.state, learnt_.notes,
      std::bind_front(&Conventions::on_start, conventions_.get()));
}

void Estimator::end_learner() {
  learnt();
  learner_.reset();
}

void Estimator::set_options(Options options) {
  end_learner();
  options_ = std::move(options);
}

void Estimator::set_tensors(const Tensors& given) {
  end_learner();
  Tensors all = with_replaced(tensors(), given);
  TrainedModel changed = learnt_.predictor->trained().copy();
  store_tensors(all, changed.preprocessor, changed.model->layout(), changed.weights);
  learnt_.assigned = std::move(all);
  learnt_.predictor = std::make_shared<const Predictor>(std::move(changed));
  learnt_.state.handover = {learnt_.state.handover.samples_seen};
}

Tensors Estimator::tensors() {
  if (!learnt_.assigned.empty()) return learnt_.assigned;
  const TrainedModel& trained = predictor()->trained();
  return tensors_of(trained.preprocessor, trained.model->layout(), trained.weights);
}

std::shared_ptr<const Predictor> Estimator::predictor() {
  if (std::exchange(is_behind_, false)) {
    const bool finite = learner_->check_weights();
    learnt_.predictor = std::make_shared<const Predictor>(learner_->model());
    if (!finite) report_divergence();
  }
  return learnt_.predictor;
}

std::size_t Estimator::weight_count() const {
  const Model* model = learner_            ? learner_->architecture()
                       : learnt_.predictor ? learnt_.predictor->trained().model.get()
                                           : nullptr;
  return model != nullptr ? model->layout().size() : 0;
}

const Learnt& Estimator::learnt() {
  predictor();
  if (learner_) {
    learnt_.state = learner_->state();
    learnt_.notes = learner_->notes();
  }
  return learnt_;
}

// In scikit-learn's words, since the library's names of options mean nothing to its users.
void Estimator::report_divergence() const {
  throw Error("training diverged: the rate is too high for this data; lower {}, or scale the data",
              conventions_->rate_name());
}

}  // namespace schuss::sklearn
