#include "schuss/pipeline/setup.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/kernels/checks.h"
#include "schuss/models/spec.h"
#include "schuss/pipeline/families.h"
#include "schuss/train/optimizers.h"

namespace schuss {
namespace {

void refuse_foreign_options(const Family& family, ModelOptions options) {
  const std::string spec = options.model.value();
  const std::vector<std::string_view> honoured = family.options(spec);
  for (const Option& option : describe(options).options) {
    if (option.name() == "model" || !option.get()) continue;
    if (std::find(honoured.begin(), honoured.end(), option.name()) == honoured.end()) {
      throw UsageError(
          "the model {} has no --{}; choose the --model that it is for, or leave it out",
          quote(spec), option.name());
    }
  }
}

}  // namespace

Preconditioner::Terms preconditioner_terms(const TrainOptions& options) {
  return {options.trainer.penalty().l2, !options.model.no_bias};
}

void go_on_from(const TrainedModel& trained, TrainOptions& options) {
  suggest(options.model.model, trained.model->spec());
  options.model.support = Buffer<std::uint32_t>(trained.model->support());
  options.start = {
      [&trained, spec = *options.model.model](const Layout& layout, std::span<float> weights) {
        if (!std::ranges::equal(trained.model->layout().tensors(), layout.tensors(), {},
                                &Tensor::shape, &Tensor::shape)) {
          throw Error("the model was {}, and cannot go on as {}; fit it afresh",
                      trained.model->spec(), spec);
        }
        std::ranges::copy(trained.weights, weights.begin());
      }};
}

Setup::Setup(const Preprocessor& preprocessor, const Examples& examples,
             std::span<const RowIndex> rows, const Preconditioner& preconditioner,
             TrainOptions& options, std::size_t sampled_from,
             std::function<void(const PartVisitor&)> for_each_part)
    : preconditioner_(preconditioner),
      options_(options),
      examples_(preconditioner.scaled(examples)),
      rows_(rows),
      problem_(problem_of(preprocessor)),
      family_(options.model.model ? family_named(*options.model.model)
                                  : default_family(problem_, examples, options)) {
  require_suited_encoding(family_, problem_, options.model.model.value_or(""));
  problem_.sampled_from = sampled_from;
  problem_.for_each_part = std::move(for_each_part);
  problem_.preconditioned = !preconditioner.is_identity();
  problem_.has_start = options.start.fill != nullptr;
  if (problem_.task == Task::kTagging &&
      family_.task(options.model.model.value_or("crf")) != problem_.task) {
    throw Error(
        "the data is sentences, which only --model crf takes; for rows, give --format table");
  }
  if (options.trainer.rule) suggest(options.trainer.optimizer, "sgd");
  if (options.trainer.decay_power) suggest(options.trainer.schedule, "1/t");
}

void Setup::run_trials(ThreadPool& pool) {
  family_.run_trials(problem_, examples_, rows_, options_.model, options_.trainer, pool);
}

void Setup::choose_defaults() {
  TrainerOptions& trainer = options_.trainer;
  const bool has_schedule = trainer.schedule.has_value();
  family_.recommend(problem_, examples_, rows_, options_.model, trainer);
  // A tolerance needs a schedule that can end at more than one place.
  if (trainer.tolerance && !has_schedule && !has_period(trainer)) trainer.schedule = "restarts";
}

void Setup::choose_online_defaults(const StreamProfile& stream) {
  family_.recommend_online(problem_, examples_, rows_, stream, options_.model, options_.trainer);
}

std::shared_ptr<const Model> Setup::make_model() const {
  ModelOptions own = options_.model;
  if (problem_.is_transfer) own.precision.reset();  // It is for the frozen layers too.
  refuse_foreign_options(family_, own);
  with_optimizer_defaults(options_.trainer);
  return family_.make(problem_, options_.model);
}

Buffer<float> Setup::starting_weights(const Model& model, ThreadPool& pool) const {
  Buffer<float> weights(model.layout().size());
  const Start& start = options_.start;
  if (start.fill) {
    start.fill(model.layout(), weights);
    if (!start.scaled) preconditioner_.to_scaled(model.layout(), weights);
  } else {
    model.initialize(weights, examples_, rows_, options_.trainer.seed, pool);
  }
  return weights;
}

TrainerOptions Setup::trainer_options(const std::shared_ptr<const Model>& model) const {
  TrainerOptions trainer = options_.trainer;
  preconditioner_.scale_penalty(model->layout(), trainer);
  const Array<float>& weights = examples_.weights;
  const double heaviest =
      weights.empty() ? 1 : kernels::largest_magnitude(weights.data(), weights.size());
  trainer.loss_ceiling = [=](double first_loss) {
    return model->loss_ceiling(first_loss, heaviest);
  };
  return trainer;
}

}  // namespace schuss
