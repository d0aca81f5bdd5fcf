#include "schuss/pipeline/online/learner.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/quantile.h"
#include "schuss/models/row_reader.h"

namespace schuss {
namespace {

// The standard deviation of normal values, over the geometric mean of their distances from the
// centre.
constexpr double kNormalOverGeometric = 1.89;

// What a network learnt of a column in a range that has since grown many times over does not hold
// across the new one. So the weights of such a column keep about their size, and not their meaning.
void shrink_outgrown_weights(const Preconditioner& old, const Preconditioner& fresh,
                             TrainedModel& trained) {
  const std::size_t features = trained.preprocessor.input_shape().size();
  Scaling kept = applied_scaling(old.scaling(), features);
  const Preconditioner before(kept);
  const Scaling now = applied_scaling(fresh.scaling(), features);
  for (std::size_t j = 0; j < features; ++j)
    kept.scale[j] = std::min(kept.scale[j], 4 * now.scale[j]);
  before.to_scaled(trained.model->layout(), trained.weights);
  Preconditioner(std::move(kept)).to_original(trained.model->layout(), trained.weights);
}

}  // namespace

OnlineLearner::OnlineLearner(TrainedModel trained, TrainOptions options, TrainingState state,
                             OnlineNotes notes, OnStart on_start)
    : trained_(std::move(trained)),
      options_(std::move(options)),
      state_(std::move(state)),
      notes_(notes),
      on_start_(std::move(on_start)) {
  const TrainerOptions& trainer = options_.trainer;
  if (trainer.schedule.value_or("constant") != "constant" || trainer.warmup || trainer.tolerance ||
      trainer.sampling || trainer.merge_every || trainer.batch_size == kFullBatch) {
    throw UsageError(
        "partial_fit does not know how long its run is, so it cannot honour --schedule, --warmup, "
        "--tolerance, --sampling, --merge-every or a full batch");
  }
}

std::optional<double> OnlineLearner::learn(const Examples& examples, std::vector<RowIndex> rows,
                                           ThreadPool& pool, const std::function<void()>& poll) {
  const bool features_changed = take_in_features(examples, rows);
  const std::optional<TargetMoments> targets = take_in_targets(examples, rows);
  if (trainer_ && (features_changed || targets)) {
    if (!check_weights()) return std::nullopt;
    trained_ = model();
    trainer_->hand_over(state_.handover);
    trainer_.reset();
  }
  if (features_changed) review_scaling(examples);
  if (targets) restate_targets(*targets);
  if (!trainer_) start_trainer(examples, rows, pool);
  return trainer_->learn(examples, std::move(rows), pool, poll);
}

TrainedModel OnlineLearner::model() {
  Buffer<float> weights(trainer_ ? trainer_->weights() : std::span<const float>(trained_.weights));
  if (trainer_) state_.preconditioner.to_original(trained_.model->layout(), weights);
  return {trained_.preprocessor, trained_.model, std::move(weights), trained_.penalty};
}

const TrainingState& OnlineLearner::state() {
  if (trainer_) trainer_->hand_over(state_.handover);
  return state_;
}

// Returns whether a review is due.
bool OnlineLearner::take_in_features(const Examples& examples, std::span<const RowIndex> rows) {
  constexpr double kUnlike = 4;
  if (options_.precondition != true && options_.trainer.lr) return false;
  const double largest = state_.moments.add(examples, rows, Preconditioner::care_for(examples),
                                            state_.preconditioner.scaling());
  if (state_.moments.totals.rows < 2 * notes_.rows_at_review &&
      largest <= kUnlike * notes_.largest_scaled) {
    return false;
  }
  notes_.largest_scaled = std::max({notes_.largest_scaled, largest, 1.0});
  return true;
}

void OnlineLearner::take_in_gaps(const Examples& examples, std::span<const RowIndex> rows) {
  constexpr std::size_t kSampleRows = 32;
  const std::size_t stride = divide_up(rows.size(), kSampleRows);
  if (std::isnan(notes_.first_median)) {
    std::vector<float> sample;
    for (std::size_t i = 0; i < rows.size(); i += stride)
      sample.push_back(examples.targets[rows[i]]);
    notes_.first_median = median_of(sample);
  }
  for (std::size_t i = 0; i < rows.size(); i += stride) {
    const double gap = std::abs(examples.targets[rows[i]] - notes_.first_median);
    if (gap == 0) continue;
    notes_.log_gaps += std::log(gap);
    ++notes_.gaps;
  }
}

// Returns the targets' moments, if those that the model has are now far off.
std::optional<TargetMoments> OnlineLearner::take_in_targets(const Examples& examples,
                                                            std::span<const RowIndex> rows) {
  if (examples.targets.empty() || !trained_.preprocessor.regression().is_plain())
    return std::nullopt;
  take_in_gaps(examples, rows);
  const double origin = notes_.target_rows > 0 ? notes_.target_mean : examples.targets[rows[0]];
  double sum = 0;
  double squares = 0;
  for (const RowIndex row : rows) {
    const double gap = examples.targets[row] - origin;
    sum += gap;
    squares += gap * gap;
  }
  const double count = notes_.target_rows += static_cast<double>(rows.size());
  notes_.target_mean = origin + sum / count;
  notes_.target_squares += squares - sum * sum / count;

  const TargetMoments now = {notes_.target_mean, std::sqrt(notes_.target_squares / count)};
  const TargetMoments known = trained_.preprocessor.target_moments();
  // A few rows can show that the spread is larger, but hardly that it is smaller.
  const bool narrower = count >= 16 && now.deviation < known.deviation / 2;
  const bool wider = now.deviation > 2 * known.deviation;
  const bool moved = std::abs(now.mean - known.mean) > std::max(now.deviation, known.deviation);
  if (!(now.deviation > 0) || !(narrower || wider || moved)) return std::nullopt;
  return now;
}

void OnlineLearner::review_scaling(const Examples& examples) {
  if (options_.precondition == true && Preconditioner::applies_to(examples)) {
    Preconditioner::Terms terms = preconditioner_terms(options_);
    terms.more_to_come = true;
    Preconditioner fresh = Preconditioner::from(state_.moments, examples, terms);
    if (!fresh.is_near(state_.preconditioner)) {
      if (trained_.model && !trained_.model->is_convex())
        shrink_outgrown_weights(state_.preconditioner, fresh, trained_);
      state_.preconditioner = std::move(fresh);
      notes_.largest_scaled = 1;
      forget_optimizer();
    }
  }
  notes_.profile = state_.preconditioner.profile(state_.moments);
  notes_.profile.target_spread =
      notes_.gaps > 0 ? kNormalOverGeometric * std::exp(notes_.log_gaps / notes_.gaps) : 0;
  TrainerOptions guarded = options_.trainer;
  state_.preconditioner.guard_steps(state_.moments, guarded);
  notes_.clip = guarded.clip.value_or(0);
  notes_.rows_at_review = state_.moments.totals.rows;
}

// A linear model's scores are in the targets' units. A network's last layer gives deviations from
// their mean, so it must be converted.
void OnlineLearner::restate_targets(TargetMoments moments) {
  const TargetMoments old = trained_.preprocessor.target_moments();
  trained_.preprocessor.set_target_moments(moments);
  if (!trained_.model || trained_.model->is_convex()) return;
  const auto last = std::span(trained_.model->layout().tensors()).last(2);
  // An output far wider than the targets is only what is left of the random start.
  const double factor = std::min(old.deviation / moments.deviation, 4.0);
  for (float& weight : std::span(trained_.weights).subspan(last[0].offset, last[0].size())) {
    weight *= static_cast<float>(factor);
  }
  float& bias = trained_.weights[last[1].offset];
  bias = static_cast<float>(factor * bias + (old.mean - moments.mean) / moments.deviation);
  forget_optimizer();
}

// A linear model's schedule goes on. Adam must count from 0, to correct its fresh moments.
void OnlineLearner::forget_optimizer() {
  state_.handover.state.clear();
  if (trained_.model && !trained_.model->is_convex()) state_.handover.updates = 0;
}

void OnlineLearner::start_trainer(const Examples& examples, std::span<const RowIndex> rows,
                                  ThreadPool& pool) {
  TrainOptions options = options_;
  if (trained_.model) go_on_from(trained_, options);
  if (notes_.clip > 0) options.trainer.clip = notes_.clip;
  Setup setup(trained_.preprocessor, examples, rows, state_.preconditioner, options);
  setup.choose_online_defaults(notes_.profile);
  const std::shared_ptr<const Model> model = setup.make_model();
  const Buffer<float> start = setup.starting_weights(*model, pool);
  trainer_.emplace(model, state_.preconditioner, examples, start, setup.trainer_options(model),
                   state_.handover);
  trained_.model = model;
  trained_.penalty = options.trainer.penalty();
  if (on_start_) on_start_(trained_, options);
}

}  // namespace schuss
