#include "schuss/models/sparse_linear/family.h"

#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "schuss/base/limits.h"
#include "schuss/models/row_reader.h"
#include "schuss/models/sparse_linear/objective.h"
#include "schuss/models/spec.h"
#include "schuss/optim/sample.h"

namespace schuss::sparse_linear {
namespace {

// With their classes and the names of the terms, they make a file of under 20 MB.
constexpr double kUsualWeights = 1.5e6;
// Dropout stands in for a penalty, makes steps cheaper, and makes the model bear typos.
constexpr float kDropout = 0.4F;
// How far a first step moves a usual row's own margin, for each unit of the loss's slope.
constexpr double kSoftmaxStep = 2.2;
constexpr double kHingeStep = 0.3;
// The held rows come last, and at the full rate they would undo what the others taught.
constexpr double kLateStep = 0.25;

// Enough to fix three numbers, and few beside the rest: 400 of 10,000.
std::size_t held_row_count(std::size_t rows, std::size_t classes) {
  constexpr std::size_t kMostRows = 2000;
  constexpr std::size_t kMostMargins = std::size_t{1} << 23;
  const auto usual = static_cast<std::size_t>(4 * std::sqrt(rows));
  return std::min({usual, rows / 8, kMostRows, kMostMargins / classes});
}

// Two cores step a copy of the weights each. Rows seldom share a weight, so two copies at twice the
// rate learn as much as one. They merge rarely enough for that to cost little, and so only a run
// with many merges gains. The number cannot follow the machine, as the result would then too.
void suggest_two_copies(std::size_t rows, std::size_t weights, TrainerOptions& trainer) {
  const std::size_t interval = std::bit_ceil(std::max<std::size_t>(weights / 2048, 64));
  if (rows < 16 * interval) return;
  trainer.merge_every = interval;
  trainer.batch_size = 2;
  *trainer.lr *= 2;
  *trainer.bias_rate /= 2;
}

// The epochs fall as the fourth root of the rows: 6 for 10,000, and 2 for a million.
double usual_epochs(std::size_t rows) {
  return std::clamp(6 * std::pow(1e4 / static_cast<double>(rows), 0.25), 1.0, 30.0);
}

// Few rows take no time to learn, so less --effort does not cut a run below so many steps.
void suggest_length(std::size_t rows, TrainerOptions& trainer) {
  constexpr double kLeastSteps = 10'000;
  const double usual = usual_epochs(rows);
  const double least = std::min(usual, kLeastSteps / static_cast<double>(rows));
  suggest_epochs(trainer, std::max(usual, least / trainer.effort.value_or(1)));
}

// The hinge's usual step is short, and would leave rare labels unlearnt by the end of a short run.
double stride_for_short_run(std::size_t rows, std::uint64_t epochs) {
  return std::clamp(std::sqrt(std::round(usual_epochs(rows)) / static_cast<double>(epochs)), 1.0,
                    3.0);
}

// A row with a twin among the others is not held back, since new rows will have such twins too.
void hold_rows_out(const Examples& examples, std::span<const RowIndex> rows, std::size_t count,
                   std::uint64_t seed, Recipe& recipe) {
  Random random(seed, Purpose::kHoldOut, 1);
  recipe.held_rows = sample_of(rows, count, random);
  std::ranges::sort(recipe.held_rows);
  const RowReader reader(examples);
  RowReader::Scratch scratch(reader);
  std::unordered_map<std::uint64_t, std::size_t> copies;
  for (const RowIndex row : recipe.held_rows) copies[fingerprint_of(reader.read(row, scratch))] = 0;
  for (const RowIndex row : rows) {
    const auto found = copies.find(fingerprint_of(reader.read(row, scratch)));
    if (found != copies.end()) ++found->second;
  }
  for (const auto& [print, times] : copies) {
    if (times == 1) recipe.held_prints.push_back(print);
  }
  std::ranges::sort(recipe.held_prints);
}

// Plain SGD on single rows, at a rate that falls to zero.
TrainerOptions usual_method(const Problem& problem, const Examples& examples,
                            std::span<const RowIndex> rows) {
  const auto [non_zeros, squared_norm] = RowReader(examples).profile();
  double weight = 0;
  for (const RowIndex row : rows) weight += examples.weight(row) / static_cast<double>(rows.size());
  // A bias learns as if it were the weight of a feature of the usual size.
  const double bias_rate = std::clamp(squared_norm / std::max(non_zeros, 1.0), 0.01, 1.0);
  // A softmax also moves the other classes' margins, which among few doubles the step.
  const double others = 1 - 1 / static_cast<double>(problem.classes);
  const double step = problem.multi_label ? kHingeStep : kSoftmaxStep * others;
  TrainerOptions method = {.optimizer = "sgd", .schedule = "linear", .batch_size = 1};
  method.lr = two_digits(step / (weight * (squared_norm + bias_rate)));
  method.lr_is_suggestion = true;
  method.bias_rate = two_digits(bias_rate);
  return method;
}

class SparseLinearFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return lower_case(trim(spec)) == kName; }
  std::optional<Task> task(std::string_view /*spec*/) const override {
    return Task::kClassification;
  }
  bool takes_label_sets() const override { return true; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    require_classes(problem);
    model.model = kName;
    model.recipe = nullptr;
    if (model.support.empty())
      model.support = usual_support(problem, examples, rows, trainer).stored();
    const std::size_t all_rows = problem.row_count(rows);
    suggest_length(all_rows, trainer);
    const bool is_free = !trainer.lr && !trainer.batch_size && !trainer.merge_every &&
                         !trainer.momentum && !trainer.clip && !trainer.l1;
    suggest(trainer.batch_size, 1U);
    if (trainer.is_textbook()) return;

    TrainerOptions usual = usual_method(problem, examples, rows);
    if (problem.multi_label && !problem.has_start && trainer.epochs > 0U)
      usual.lr = two_digits(*usual.lr * stride_for_short_run(all_rows, *trainer.epochs));
    suggest(trainer.optimizer, "sgd");
    if (trainer.optimizer == "sgd") {
      if (!trainer.tolerance) suggest(trainer.schedule, *usual.schedule);
      suggest(trainer.bias_rate, *usual.bias_rate);
      if (!trainer.lr && trainer.batch_size == 1U && !trainer.momentum) {
        trainer.lr = usual.lr;
        trainer.lr_is_suggestion = true;
      }
      const auto lengths = std::span(model.support).first(problem.input.size());
      if (is_free)
        suggest_two_copies(all_rows, std::reduce(lengths.begin(), lengths.end()), trainer);
    }

    Recipe recipe;
    if (!problem.multi_label) {
      recipe.dropout = kDropout;
      recipe.lead = static_cast<float>(std::log(problem.classes - 1));
    }
    // Earlier weights may have learnt any row, so they keep the calibration that they have.
    if (!problem.has_start && trainer.epochs > 0U) {
      const std::size_t count = held_row_count(rows.size(), problem.classes);
      hold_rows_out(examples, rows, count, trainer.seed, recipe);
      recipe.for_held_rows = usual;
      *recipe.for_held_rows.lr *= kLateStep;
      recipe.for_held_rows.epochs =
          std::lround(std::min<double>(*trainer.epochs, usual_epochs(all_rows)));
      recipe.for_held_rows.seed = trainer.seed;
    }
    model.recipe = std::make_shared<const Recipe>(std::move(recipe));
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    require_classes(problem);
    return std::make_unique<SparseLinearModel>(
        Support(options.support, problem.input.size(), problem.classes), problem.multi_label,
        options.recipe);
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override { return {}; }

 private:
  static void require_classes(const Problem& problem) {
    if (problem.task != Task::kClassification) throw Error("{} needs classes as labels", kName);
  }
};

}  // namespace

const Family& family() {
  static const SparseLinearFamily instance;
  return instance;
}

Support usual_support(const Problem& problem, const Examples& examples,
                      std::span<const RowIndex> rows, const TrainerOptions& trainer) {
  const double weights = kUsualWeights * std::max(trainer.effort.value_or(1), 1.0);
  return Support::learn(problem, examples, rows, std::min(weights, limits::kParameters / 2.0));
}

}  // namespace schuss::sparse_linear
