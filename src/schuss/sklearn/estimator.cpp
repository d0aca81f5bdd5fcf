#include "schuss/sklearn/estimator.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/families.h"
#include "schuss/pipeline/prepared_data.h"
#include "schuss/sklearn/conditioning.h"
#include "schuss/sklearn/endless_run.h"
#include "schuss/sklearn/recipe.h"

namespace schuss::estimator {
namespace {

constexpr std::string_view kRunPrefix = "run.";

TargetMoments weighted_moments(const Dataset& data) {
  const Array<double>& targets = data.labels->values;
  const auto mean_of = [&](const auto& function) {
    double total = 0;
    double sum = 0;
    for (std::size_t row = 0; row < targets.size(); ++row) {
      const double weight = data.weights.empty() ? 1 : data.weights[row];
      total += weight;
      sum += weight * function(targets[row]);
    }
    return sum / total;
  };
  const double mean = mean_of([](double y) { return y; });
  const double deviation = std::sqrt(mean_of([=](double y) { return (y - mean) * (y - mean); }));
  return {mean, deviation > 1e-7 * std::abs(mean) ? deviation : std::max(std::abs(mean), 1.0)};
}

template <class T>
Buffer<T> converted(const Array<double>& values) {
  Buffer<T> result(values.size());
  std::ranges::transform(values, result.begin(), [](double x) { return static_cast<T>(x); });
  return result;
}

void hold_out_by_class(Job& job) {
  const Array<std::int32_t>& classes = job.examples.classes;
  std::map<std::int32_t, std::vector<RowIndex>> groups;
  for (const RowIndex row : std::exchange(job.rows, {})) {
    groups[classes.empty() ? 0 : classes[row]].push_back(row);
  }
  for (auto& [label, rows] : groups) {
    std::vector<RowIndex> held = hold_out(rows, *job.options.validation, job.options.trainer.seed);
    if (rows.empty()) rows.swap(held);
    job.rows.insert(job.rows.end(), rows.begin(), rows.end());
    job.held_rows.insert(job.held_rows.end(), held.begin(), held.end());
  }
  if (job.held_rows.empty()) throw Error("there are too few rows to hold any out for validation");
  std::ranges::sort(job.rows);
  std::ranges::sort(job.held_rows);
}

// Replaces the given tensors of weights in the user's units.
void overwrite(const Tensors& given, const Layout& layout, std::span<float> weights) {
  if (given.empty()) return;
  std::vector<Buffer<float>> kept;
  std::vector<StoredTensor> tensors;
  for (const Tensor& tensor : layout.tensors()) {
    const auto found = given.find(tensor.name);
    const std::span<const float> values =
        found != given.end() ? found->second : kept.emplace_back(tensor_values(tensor, weights));
    if (values.size() != tensor.size()) {
      throw Error("the model's {} has {} values, and {} were given", tensor.name, tensor.size(),
                  values.size());
    }
    tensors.push_back({tensor.name, "F32", tensor.shape, std::as_bytes(values)});
  }
  read_weights({"the given weights", encode_safetensors(std::move(tensors), {})}, layout, weights);
}

template <class Range>
StoredTensor as_tensor(std::string name, const Range& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {std::move(name), "U8", {bytes.size()}, bytes};
}

template <class T>
std::vector<T> values_in(const Safetensors& file, const std::string& name) {
  const std::span<const std::byte> bytes = file.tensor(name).bytes;
  std::vector<T> values(bytes.size() / sizeof(T));
  const auto target = std::as_writable_bytes(std::span(values));
  std::copy_n(bytes.begin(), target.size(), target.begin());
  return values;
}

std::string_view text_of(const StoredTensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()};
}

}  // namespace

Estimator::Estimator(Options options, Task task, std::vector<std::string> classes)
    : options_(std::move(options)), task_(task), classes_(std::move(classes)) {
  if (options_.preprocess.class_weights) throw UsageError("give class_weight, not --class-weights");
}

Estimator::Estimator(Options options, std::string_view encoded) : options_(std::move(options)) {
  const Safetensors file("the pickled estimator", encoded);
  learnt_ = {decode_model({file.name(), text_of(file.tensor("model"))}),
             {values_in<float>(file, "centre"), values_in<float>(file, "scale")},
             values_in<Learnt::Rates>(file, "rates").at(0),
             values_in<Epoch>(file, "history"),
             values_in<Epoch>(file, "last").at(0),
             values_in<std::uint64_t>(file, "parts_from").at(0)};
  task_ = learnt_.trained.preprocessor.task();
  classes_ = learnt_.trained.preprocessor.classes();
  for (const StoredTensor& tensor : file.tensors()) {
    if (!tensor.name.starts_with(kRunPrefix)) continue;
    saved_state_[tensor.name.substr(kRunPrefix.size())] = text_of(tensor);
  }
}

Estimator::~Estimator() = default;

std::string Estimator::encode() {
  take_weights_from_run();
  const std::string model = encode_model(learnt_.trained);
  std::vector<StoredTensor> tensors = {as_tensor("model", model),
                                       as_tensor("centre", learnt_.conditioning.centre),
                                       as_tensor("scale", learnt_.conditioning.scale),
                                       as_tensor("rates", std::span(&learnt_.found_rates, 1)),
                                       as_tensor("history", learnt_.history),
                                       as_tensor("last", std::span(&learnt_.last, 1)),
                                       as_tensor("parts_from", std::span(&learnt_.parts_from, 1))};
  const EndlessRun::Saved state = run_ ? run_->save() : saved_state_;
  for (const auto& [name, bytes] : state) {
    tensors.push_back(as_tensor(std::string(kRunPrefix) + name, bytes));
  }
  return encode_safetensors(std::move(tensors), {});
}

const Recipe& Estimator::recipe() const {
  if (options_.recipe == "linear") return linear_recipe();
  if (options_.recipe == "perceptron") return perceptron_recipe();
  return options_.recipe == "clusters" ? cluster_recipe() : native_recipe();
}

// Unless the data is `whole`, it may lack classes, and its targets need not be typical.
void Estimator::learn_preprocessing(const Dataset& data, bool whole, ThreadPool& pool) {
  Preprocessor& preprocessor = learnt_.trained.preprocessor;
  const bool guided = whole && options_.preprocess.scale == "auto";
  preprocessor = Preprocessor::learn(data, all_rows(data.rows()),
                                     guided ? task_ : Task::kClustering, options_.preprocess, pool);
  if (task_ == Task::kClustering) return;
  const TargetMoments moments =
      whole && task_ == Task::kRegression ? weighted_moments(data) : TargetMoments();
  preprocessor.set_labels(
      LabelEncoder::from_json({{"task", classes_.empty() ? "regression" : "classification"},
                               {"name", data.labels->name},
                               {"classes", classes_},
                               {"mean", moments.mean},
                               {"deviation", moments.deviation}}));
}

Job Estimator::make_job(const Dataset& data, ThreadPool& pool, const Hooks& hooks) {
  Job job = {options_, pool, hooks, learnt_};
  Examples& examples = job.examples;
  const Preprocessor& preprocessor = learnt_.trained.preprocessor;
  const auto* dense = std::get_if<DenseMatrix>(&data.features);
  if (dense != nullptr && options_.recipe != "native" && preprocessor.layout().fields.empty() &&
      dense->columns == preprocessor.input_shape().size()) {
    examples.features = *dense;  // The caller has checked its values, so spare it another pass.
  } else {
    std::vector<std::string> notices;
    examples = preprocessor.apply({data.source, data.features}, pool, notices);
    if (hooks.on_notices) hooks.on_notices(notices);
  }
  if (!learnt_.conditioning.scale.empty()) examples.scaling = learnt_.conditioning;
  if (task_ == Task::kClassification)
    examples.classes = converted<std::int32_t>(data.labels->values);
  if (task_ == Task::kRegression) examples.targets = converted<float>(data.labels->values);
  examples.weights = data.weights;
  job.rows = weighted_rows(examples, all_rows(data.rows()));
  return job;
}

void Estimator::make_model(Job& job) {
  TrainedModel& trained = learnt_.trained;
  if (trained.model && !options_.model.model) options_.model.model = trained.model->spec();
  const ModelOptions options = recipe().model_options(job);
  std::shared_ptr<const Model> model =
      family_named(options.model.value()).make(problem_of(trained.preprocessor), options);
  if (trained.model &&
      !std::ranges::equal(trained.model->layout().tensors(), model->layout().tensors(), {},
                          &Tensor::shape, &Tensor::shape)) {
    throw Error("the model was {}, and cannot go on as {}; fit it afresh", trained.model->spec(),
                model->spec());
  }
  if (!trained.model) trained.weights = Buffer<float>(model->layout().size());
  trained.model = std::move(model);
}

void Estimator::fit(const Dataset& data, const TrainedModel* warm, const Tensors& start,
                    ThreadPool& pool, const Hooks& hooks) {
  if (warm != nullptr) {
    learnt_.trained = {warm->preprocessor, warm->model, Buffer<float>(std::span(warm->weights))};
  } else {
    learn_preprocessing(data, true, pool);
  }
  Job job = make_job(data, pool, hooks);
  if (options_.validation > 0) hold_out_by_class(job);
  make_model(job);
  recipe().condition(job);
  if (warm == nullptr && start.empty()) {
    recipe().initialize(job);
  } else {
    overwrite(start, job.model().layout(), job.weights());
    to_conditioned(learnt_.conditioning, job.model().layout(), job.weights());
  }
  recipe().fit(job);
}

void Estimator::partial_fit(const Dataset& data, const Tensors& start, ThreadPool& pool,
                            const Hooks& hooks) {
  const bool first = !learnt_.trained.model;
  if (first) learn_preprocessing(data, false, pool);
  Job job = make_job(data, pool, hooks);
  if (!run_) {
    make_model(job);
    if (first && start.empty() && options_.recipe != "linear") recipe().initialize(job);
    if (first) overwrite(start, job.model().layout(), job.weights());
    if (saved_state_.empty()) learnt_.parts_from = learnt_.last.samples_seen;
    run_ = std::make_unique<EndlessRun>(recipe().endless_method(job), job, saved_state_);
    saved_state_.clear();
  }
  const double penalty_factor = recipe().weigh_part(job);
  predictor_.reset();
  run_is_ahead_ = true;
  try {
    const double loss = run_->pass(job, penalty_factor);
    if (!recipe().records_parts()) return;
    learnt_.last.loss = run_->objective(loss, penalty_factor);
    learnt_.history.push_back(learnt_.last);
  } catch (const Error&) {
    run_.reset();
    throw;
  }
}

void Estimator::take_weights_from_run() {
  if (!std::exchange(run_is_ahead_, false) || !run_) return;
  const std::span<const float> weights = run_->weights();
  if (std::ranges::count_if(weights, [](float w) { return !std::isfinite(w); }) > 0) {
    run_.reset();
    report_divergence(options_);
  }
  std::ranges::copy(weights, learnt_.trained.weights.begin());
}

void Estimator::set_options(Options options) {
  take_weights_from_run();
  // A network's schedule does not count updates, so its moments can carry over to a new rate.
  const bool keeps_state =
      options_.recipe != "linear" && options.trainer.optimizer == options_.trainer.optimizer;
  if (run_) saved_state_ = run_->save();
  if (!keeps_state) saved_state_.clear();
  run_.reset();
  options_ = std::move(options);
}

void Estimator::set_tensors(const Tensors& tensors) {
  take_weights_from_run();
  TrainedModel changed = learnt_.in_user_units(learnt_.trained.weights);
  overwrite(tensors, changed.model->layout(), changed.weights);
  learnt_.trained.weights = Buffer<float>(std::span<const float>(changed.weights));
  to_conditioned(learnt_.conditioning, changed.model->layout(), learnt_.trained.weights);
  predictor_ = std::make_shared<const Predictor>(std::move(changed));
  run_.reset();
  saved_state_.clear();
}

std::shared_ptr<const Predictor> Estimator::predictor() {
  take_weights_from_run();
  if (!predictor_) {
    predictor_ = std::make_shared<const Predictor>(learnt_.in_user_units(learnt_.trained.weights));
  }
  return predictor_;
}

}  // namespace schuss::estimator
