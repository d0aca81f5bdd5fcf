#include "schuss/models/linear/family.h"

#include <cmath>

#include "schuss/models/linear/defaults.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/models/spec.h"

namespace schuss::linear {
namespace {

struct Kind {
  std::string_view name;
  LossKind loss;
  std::optional<Task> task;
  PenaltyFactors penalty;
};

constexpr Kind kKinds[] = {
    {"logistic", LossKind::kLogistic, Task::kClassification, {0.03}},
    {"svm", LossKind::kHinge, Task::kClassification, {0.3}},
    {"squared-hinge", LossKind::kSquaredHinge, Task::kClassification, {0.5}},
    {"perceptron", LossKind::kPerceptron, Task::kClassification},
    {"adaline", LossKind::kSquared, std::nullopt},
    {"linear", LossKind::kSquared, Task::kRegression, {0.03}},
    {"least-squares", LossKind::kSquared, Task::kRegression, {0.03}},
    {"huber", LossKind::kHuber, Task::kRegression, {0.03}},
    {"lasso", LossKind::kSquared, Task::kRegression, {0, 0.01}},
    {"elastic-net", LossKind::kSquared, Task::kRegression, {0.1, 0.005}},
    {"modified-huber", LossKind::kModifiedHuber, Task::kClassification, {0.5}},
    {"insensitive", LossKind::kInsensitive, Task::kRegression, {0.03}},
    {"squared-insensitive", LossKind::kSquaredInsensitive, Task::kRegression, {0.03}}};

const Kind* find_kind(std::string_view spec) {
  const NamedSpec parsed(spec);
  if (parsed.name == "linear" && parsed.argument) return nullptr;  // A layer, by PyTorch's name.
  for (const Kind& kind : kKinds) {
    if (kind.name == parsed.name) return &kind;
  }
  return nullptr;
}

std::string spec_or_default(const ModelOptions& options, const Problem& problem) {
  if (!problem.regression.is_plain()) return options.model.value_or("linear");
  return options.model.value_or(problem.task == Task::kRegression ? "least-squares" : "logistic");
}

// Throws Error if the spec is wrong, or does not suit the problem.
Loss loss_of(const std::string& spec, const Problem& problem, std::optional<double> huber_delta) {
  const Kind& kind = *find_kind(spec);
  if (problem.task == Task::kClustering || problem.task != kind.task.value_or(problem.task)) {
    throw Error("{} needs {} as labels", kind.name,
                kind.task == Task::kRegression ? "numbers" : "classes");
  }
  Loss loss = {kind.loss, problem.task == Task::kClassification ? problem.classes : 0};
  const std::optional<std::string> argument = NamedSpec(spec).argument;
  if (kind.loss == LossKind::kHuber) {
    loss.delta = huber_delta.value_or(to_number(argument.value_or("1")).value_or(0));
    if (loss.delta <= 0) throw UsageError("{}: huber's delta must be above 0", quote(spec));
  } else if (kind.name.ends_with("insensitive")) {
    loss.delta = to_number(argument.value_or("0")).value_or(-1);
    if (loss.delta < 0) throw UsageError("{}: the margin must be 0 or more", quote(spec));
  } else if (argument) {
    throw UsageError("{}: {} takes no argument", quote(spec), kind.name);
  }
  if (problem.regression.is_plain()) return loss;
  if (kind.loss != LossKind::kSquared) {
    throw UsageError(
        "{} has a loss of its own; for --loss, --quantiles, --offset or several targets, give "
        "--model linear, lasso or elastic-net",
        kind.name);
  }
  return {.kind = LossKind::kOfHead,
          .head = std::make_shared<RegressionHead>(problem, RegressionHead::Units::kNatural)};
}

// Settles the options of the model itself.
Training recommend_model(const Problem& problem, const Examples& examples,
                         std::span<const RowIndex> rows, ModelOptions& model,
                         const TrainerOptions& trainer) {
  const std::string& spec = model.model.emplace(spec_or_default(model, problem));
  Training training = {problem, examples, rows, loss_of(spec, problem, model.huber_delta)};
  if (training.loss.kind == LossKind::kHuber && !NamedSpec(spec).argument && !model.huber_delta) {
    training.loss.delta = model.huber_delta.emplace(two_digits(recommend_huber_delta(training)));
  }
  model.start_at_mean = !trainer.is_textbook();
  return training;
}

class LinearFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return find_kind(spec) != nullptr; }

  std::optional<Task> task(std::string_view spec) const override { return find_kind(spec)->task; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    const Training training = recommend_model(problem, examples, rows, model, trainer);
    recommend_penalty(training, find_kind(*model.model)->penalty, trainer);
    recommend_method(training, trainer);
  }

  void recommend_online(const Problem& problem, const Examples& examples,
                        std::span<const RowIndex> rows, const StreamProfile& stream,
                        ModelOptions& model, TrainerOptions& trainer) const override {
    const Training training = recommend_model(problem, examples, rows, model, trainer);
    // The first rows of a sorted stream are far from typical, so the bias starts at 0 if it can.
    constexpr double kFarMean = 30;  // In deviations.
    model.start_at_mean = model.start_at_mean && training.loss.classes == 0 &&
                          (problem.preconditioned || training.loss.head ||
                           std::abs(problem.targets.mean) > kFarMean * problem.targets.deviation);
    recommend_online_method(training, stream, trainer);
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    const std::string spec = spec_or_default(options, problem);
    const Loss loss = loss_of(spec, problem, options.huber_delta);
    std::string name(find_kind(spec)->name);
    if (loss.kind == LossKind::kHuber || name.ends_with("insensitive")) {
      name += fmt::format("({})", loss.delta);
    }
    return std::make_unique<LinearModel>(name, loss, problem, options);
  }

  std::vector<std::string_view> options(std::string_view spec) const override {
    if (NamedSpec(spec).name == "huber") return {"huber-delta"};
    return {};
  }
};

}  // namespace

const Family& family() {
  static const LinearFamily instance;
  return instance;
}

}  // namespace schuss::linear
