#include "schuss/study/baseline.h"

#include <algorithm>
#include <array>

namespace schuss::study {
namespace {

bool defines_the_problem(std::string_view option) {
  constexpr auto kOptions = std::to_array<std::string_view>(
      {"task",           "class-weights", "date-order",    "template",  "min-count", "train-rows",
       "corrupt-labels", "outliers",      "outlier-scale", "folds",     "group",     "split-by",
       "metric",         "clusters",      "loss",          "quantiles", "offset",    "exposure",
       "positive",       "threshold",     "pretrained"});
  return std::ranges::find(kOptions, option) != kOptions.end();
}

}  // namespace

std::optional<TrainOptions> baseline_options(const Design& design) {
  // Each model has a loss of its own, and each scaling an inertia.
  if (design.baseline == "never" || design.base.metric == "loss") return std::nullopt;
  if (std::ranges::any_of(design.variations, defines_the_problem, &Variation::option))
    return std::nullopt;
  const std::vector<Choices> configurations = choices_of(design);
  const TrainOptions first = options_of(design, configurations.front());
  const std::optional<Task> task = demanded_task(first);
  // A model that goes on training brings a problem of its own: its label, weights and loss.
  if (task == Task::kClustering || first.init) return std::nullopt;

  OptionValues values = values_of(first);
  std::erase_if(values, [](const auto& option) { return !defines_the_problem(option.first); });
  TrainOptions options;
  set_options(options, values);
  options.trainer.seed = first.trainer.seed;
  const auto is_baseline = [&](const Choices& choices) {
    return values_of(options_of(design, choices)) == values_of(options);
  };
  if (task == Task::kTagging) options.model.model = "crf";
  if (std::ranges::any_of(configurations, is_baseline)) return std::nullopt;
  if (task == Task::kClassification) options.preprocess.task = "classification";
  if (task == Task::kRegression) options.preprocess.task = "regression";
  return options;
}

std::optional<Run> baseline_run(const Bench& bench, const TrainOptions& options, double seconds) {
  constexpr double kShareToTellSpeed = 0.1;
  bool too_slow = false;
  const auto on_progress = [&](const Progress& progress) {
    if (!bench.on_progress(progress)) return false;
    too_slow = progress.seconds > kShareToTellSpeed * seconds &&
               progress.seconds * static_cast<double>(progress.planned_samples) >
                   seconds * static_cast<double>(progress.samples_seen);
    return !too_slow;
  };
  try {
    return measured_run({{}, bench.source, bench.data, bench.pool, on_progress}, options);
  } catch (const Interruption&) {
    if (!too_slow) throw;
    return std::nullopt;
  }
}

}  // namespace schuss::study
