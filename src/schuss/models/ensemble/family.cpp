#include "schuss/models/ensemble/family.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/models/ensemble/ensemble.h"
#include "schuss/models/spec.h"

namespace schuss::ensemble {
namespace {

// Those that the spec leaves out stay as they are.
Size with_sizes_of(const std::string& spec, Size size) {
  const std::optional<std::string> list = NamedSpec(spec).argument;
  const std::vector<std::string> given = list ? split(*list, ',') : std::vector<std::string>();
  const std::array<std::pair<std::size_t*, std::size_t>, 3> sizes = {
      {{&size.members, limits::kMembers},
       {&size.width, limits::kMemberWidth},
       {&size.embedding, kEmbeddingWidth}}};
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::uint64_t value = to_unsigned(trim(given[i])).value_or(0);
    if (i >= sizes.size() || value < 1 || value > sizes[i].second) {
      throw UsageError(
          "{}: an ensemble takes its members (1 to {}), their width (1 to {}) and the size of an "
          "embedding (1 to {}), as in ensemble(4,64,4)",
          quote(spec), limits::kMembers, limits::kMemberWidth, kEmbeddingWidth);
    }
    *sizes[i].first = value;
  }
  return size;
}

void require_fields(const Problem& problem) {
  if (problem.task == Task::kClustering || problem.fields.empty()) {
    throw UsageError(
        "the model ensemble needs labelled columns of numbers, dates or categories, which it "
        "scales itself; for images, text alone, wide sparse data, --scale or the weights of "
        "another model, give --model mlp");
  }
}

// The nearest multiple of `unit`, from one of those up to `most`.
std::size_t rounded_to(double value, std::size_t unit, std::size_t most) {
  const auto units = std::llround(std::min(value / static_cast<double>(unit), 1e6));
  return std::clamp(static_cast<std::size_t>(units) * unit, unit, most);
}

// The work is about proportional to --effort, and grows more slowly than the rows and the columns.
struct Recipe {
  Recipe(const Problem& problem, double rows, double effort) {
    constexpr double kInputs = 320;  // Which the fields share, if they are many.
    constexpr double kGrowth = 0.3;  // The power by which batches and updates follow their causes.
    const auto fields = static_cast<double>(problem.fields.size());
    size.embedding = rounded_to(kInputs / fields, 1, kEmbeddingWidth);
    size.width = rounded_to(64 * std::pow(effort, 0.22), 16, 256);

    const double usual_batch = 256 * std::pow(std::max(1.0, rows / 30'000), kGrowth);
    const double batches = std::max(1.0, std::round(rows / usual_batch));
    batch_size = static_cast<std::size_t>(std::ceil(rows / batches));
    const double updates =
        450 * std::pow(effort * rows / 4000 / std::max(1.0, fields / 100), kGrowth);
    epochs = updates / batches;
    // A run takes whole epochs, so on many rows it saves work by having fewer members.
    size.members = rounded_to(4 * std::sqrt(effort) * std::min(1.0, epochs / 2), 2, 32);
  }

  Size size{};
  std::size_t batch_size;
  double epochs;
};

class EnsembleFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return NamedSpec(spec).name == "ensemble"; }
  std::optional<Task> task(std::string_view /*spec*/) const override { return std::nullopt; }
  bool takes_fields() const override { return true; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    require_fields(problem);
    // Rows that join those of an earlier run get their share of a run on all.
    const auto count = static_cast<double>(problem.row_count(rows));
    const double cases =
        count_cases(examples.weights, rows) * count / static_cast<double>(rows.size());
    const double share = problem.has_start ? cases / std::max(problem.cases, cases) : 1;
    const Recipe recipe(problem, count / share, trainer.effort.value_or(1));
    model.model = with_sizes_of(model.model.value_or("ensemble"), recipe.size).spec();
    suggest(trainer.batch_size, recipe.batch_size);
    suggest(trainer.epochs, std::clamp<long long>(std::llround(recipe.epochs), 1, 1'000'000'000));
    if (trainer.is_textbook()) return;

    suggest(trainer.optimizer, "muon");
    suggest(trainer.schedule, "one-cycle");
    if (trainer.optimizer != "muon" && !trainer.optimizer->starts_with("adam")) return;
    suggest_rate(trainer, two_digits(0.02 * share));
    suggest(trainer.momentum, 0.8);
    suggest(trainer.beta2, 0.95);
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    require_fields(problem);
    if (problem.task != Task::kClassification && options.label_smoothing.value_or(0) > 0)
      throw UsageError("--label-smoothing needs classes, and the labels are numbers to predict");
    // No table can show that a class is impossible, so each has a part of one more case (Laplace's
    // rule).
    const double least_smoothing = problem.cases > 0 ? 1 / (problem.cases + 1) : 0;
    return std::make_unique<Ensemble>(with_sizes_of(options.model.value(), {1, 1, 1}), problem,
                                      options.label_smoothing.value_or(least_smoothing));
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override {
    return {"label-smoothing"};
  }
};

}  // namespace

const Family& family() {
  static const EnsembleFamily instance;
  return instance;
}

}  // namespace schuss::ensemble
