#include "schuss/models/linear/family.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "schuss/models/linear/linear_model.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/spec.h"

namespace schuss::linear {
namespace {

struct Kind {
  std::string_view name;
  LossKind loss;
  std::optional<Task> task;
  double l2_factor = 0;  // See recommend_penalty.
  double l1_factor = 0;
};

constexpr Kind kKinds[] = {
    {"logistic", LossKind::kLogistic, Task::kClassification, 0.03},
    {"svm", LossKind::kHinge, Task::kClassification, 0.3},
    {"squared-hinge", LossKind::kSquaredHinge, Task::kClassification, 0.5},
    {"perceptron", LossKind::kPerceptron, Task::kClassification},
    {"adaline", LossKind::kSquared, std::nullopt},
    {"least-squares", LossKind::kSquared, Task::kRegression, 0.03},
    {"huber", LossKind::kHuber, Task::kRegression, 0.03},
    {"lasso", LossKind::kSquared, Task::kRegression, 0, 0.01},
    {"elastic-net", LossKind::kSquared, Task::kRegression, 0.1, 0.005},
    {"modified-huber", LossKind::kModifiedHuber, Task::kClassification, 0.5},
    {"insensitive", LossKind::kInsensitive, Task::kRegression, 0.03},
    {"squared-insensitive", LossKind::kSquaredInsensitive, Task::kRegression, 0.03}};

const Kind* find_kind(std::string_view spec) {
  const NamedSpec parsed(spec);
  for (const Kind& kind : kKinds) {
    if (kind.name == parsed.name) return &kind;
  }
  return nullptr;
}

std::string spec_or_default(const ModelOptions& options, const Problem& problem) {
  return options.model.value_or(problem.task == Task::kRegression ? "least-squares" : "logistic");
}

// `l2` is a factor times |x|^2 / rows, which is one fixed prior on a row's score whether rows have
// length 1 or a thousand standardised columns. `l1` is the factor times the spreads of target and
// feature, so the factor is the correlation with the residual that a feature needs to be kept.
// Values above 1 count as 1, or a single unscaled column would set the penalty for all.
void recommend_penalty(const Kind& kind, const Problem& problem, std::size_t rows,
                       RowReader::Profile row, TrainerOptions& trainer) {
  const double squared_norm = std::min(row.squared_norm, row.non_zeros);
  const double spread = std::sqrt(squared_norm / static_cast<double>(problem.input.size()));
  const bool only_l1_given = trainer.l1 && kind.l1_factor == 0;
  if (kind.l2_factor > 0 && !only_l1_given) {
    suggest(trainer.l2, two_digits(kind.l2_factor * squared_norm / static_cast<double>(rows)));
  }
  if (kind.l1_factor > 0)
    suggest(trainer.l1, two_digits(kind.l1_factor * spread * problem.targets.deviation));
}

// A run of a tenth of a second or more is worth a second core. The number of copies cannot follow
// the machine, as the result would then too.
void recommend_copies(const Problem& problem, std::size_t rows, RowReader::Profile row,
                      TrainerOptions& trainer) {
  constexpr double kRowCost = 200;  // In weights touched, as is the next.
  constexpr double kLongEpoch = 1e7;
  const double outputs = problem.classes > 2 ? static_cast<double>(problem.classes) : 1;
  const double epoch = static_cast<double>(rows) * (kRowCost + row.non_zeros * outputs);
  const bool plain = !trainer.optimizer && !trainer.lr && !trainer.batch_size &&
                     !trainer.momentum && !trainer.clip && !trainer.average_from &&
                     !trainer.average_decay;
  if (trainer.merge_every) suggest(trainer.batch_size, 2U);
  if (!plain || rows < 10'000 || epoch < kLongEpoch) return;
  trainer.batch_size = 2;
  suggest(trainer.merge_every, merge_interval(problem.input.size(), row.non_zeros));
}

// A bias is the weight of a feature that is 1 in every row. Beside far smaller ones, such as the
// words of a row of length 1, its noise would set the rate for all. So it learns as if that feature
// had the size of the others. L2 holds the rate down, and the bias then needs more of it.
void recommend_bias_rate(RowReader::Profile row, TrainerOptions& trainer) {
  const double share = std::max(
      {row.squared_norm / std::max(row.non_zeros, 1.0), 1000 * trainer.penalty().l2, 0.01});
  if (share < 0.25) suggest(trainer.bias_rate, two_digits(share));
}

// Enough passes for a few hundred thousand updates, or a tenth of that on a few rows. Rows of rare
// features seldom share a weight, so a few visits to each settle its class, and more only widen the
// margins of the rows that were learnt.
std::uint64_t usual_epochs(std::size_t rows, bool settles_soon, const TrainerOptions& trainer) {
  if (*trainer.batch_size == kFullBatch) return trainer.optimizer == "second-order" ? 15 : 200;
  const std::uint64_t most = std::max<std::uint64_t>(settles_soon ? 10 : 100, 30'000 / rows);
  return std::clamp<std::uint64_t>(divide_up(300'000, rows), 5, most);
}

void recommend_method(const Kind& kind, TrainerOptions& trainer) {
  const bool named = trainer.optimizer.has_value();
  if (kind.loss == LossKind::kPerceptron) {
    // Its mistakes are the same at any rate, and it is the mean of its weights that settles.
    trainer.lr_is_suggestion = !trainer.lr;
    suggest(trainer.lr, 1.0);
    if (!named && !trainer.l1) {
      suggest(trainer.schedule, "constant");
      trainer.optimizer = "asgd";
    }
  }
  // A rate that falls to zero ends as close as averaging does, at half the memory traffic, and
  // keeps L1's zeros. The optimizers of Bottou's paper keep their own schedules when named.
  suggest(trainer.optimizer, "sgd");
  const bool has_own_schedule = named && (trainer.optimizer->find("sgd") != std::string::npos ||
                                          trainer.optimizer == "second-order");
  if (!has_own_schedule && trainer.batch_size != kFullBatch) suggest(trainer.schedule, "quadratic");
}

class LinearFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return find_kind(spec) != nullptr; }

  std::optional<Task> task(std::string_view spec) const override { return find_kind(spec)->task; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    model.model = spec_or_default(model, problem);
    const Kind& kind = *find_kind(*model.model);
    const bool textbook = trainer.optimizer && trainer.lr;
    if (kind.loss == LossKind::kHuber && !NamedSpec(*model.model).argument) {
      // Huber's constant for 95% efficiency under normal errors.
      suggest(model.huber_delta, two_digits(1.345 * robust_moments(examples, rows).deviation));
    }
    model.start_at_mean = !textbook;
    const RowReader reader(examples);
    const RowReader::Profile row = reader.profile();
    recommend_copies(problem, problem.row_count(rows), row, trainer);
    suggest(trainer.batch_size, 1U);
    const bool settles_soon = problem.task == Task::kClassification && !trainer.lr && !trainer.l1 &&
                              has_rare_features(reader);
    suggest(trainer.epochs, usual_epochs(problem.row_count(rows), settles_soon, trainer));
    if (textbook) return;
    recommend_penalty(kind, problem, problem.row_count(rows), row, trainer);
    if (!trainer.optimizer && !trainer.lr) recommend_bias_rate(row, trainer);
    recommend_method(kind, trainer);
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    const std::string spec = spec_or_default(options, problem);
    const Kind& kind = *find_kind(spec);
    if (problem.task == Task::kClustering || problem.task != kind.task.value_or(problem.task)) {
      throw Error("{} needs {} as labels", kind.name,
                  kind.task == Task::kRegression ? "numbers" : "classes");
    }
    Loss loss = {kind.loss, problem.task == Task::kClassification ? problem.classes : 0};
    std::string name(kind.name);
    const std::optional<std::string> argument = NamedSpec(spec).argument;
    if (kind.loss == LossKind::kHuber) {
      loss.delta = options.huber_delta.value_or(to_number(argument.value_or("1")).value_or(0));
      if (loss.delta <= 0) throw UsageError("{}: huber's delta must be above 0", quote(spec));
      name = fmt::format("huber({})", loss.delta);
    } else if (kind.name.ends_with("insensitive")) {
      loss.delta = to_number(argument.value_or("0")).value_or(-1);
      if (loss.delta < 0) throw UsageError("{}: the margin must be 0 or more", quote(spec));
      name = fmt::format("{}({})", kind.name, loss.delta);
    } else if (argument) {
      throw UsageError("{}: {} takes no argument", quote(spec), kind.name);
    }
    return std::make_unique<LinearModel>(name, loss, problem, options);
  }

  std::vector<std::string_view> options(std::string_view spec) const override {
    if (NamedSpec(spec).name == "huber") return {"huber-delta"};
    return {};
  }
};

}  // namespace

std::uint64_t merge_interval(std::size_t columns, double non_zeros) {
  const double sparsity = static_cast<double>(columns) / (non_zeros + 1);
  return std::bit_ceil(static_cast<std::uint64_t>(std::max(1024.0, 8 * sparsity)));
}

const Family& family() {
  static const LinearFamily instance;
  return instance;
}

}  // namespace schuss::linear
