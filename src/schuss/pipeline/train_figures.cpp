// The figures of a finished run, and its JSON.
#include <nlohmann/json.hpp>

#include "schuss/metrics/guessing.h"
#include "schuss/pipeline/train.h"

namespace schuss {
namespace {

Json figures_json(std::span<const Figure> figures) {
  Json json = Json::object();
  for (const Figure& figure : figures) json[figure.key] = figure.value;
  return json;
}

}  // namespace

NamedMetrics named_metrics(const TrainResult& result) {
  NamedMetrics sets;
  if (result.train) sets.emplace_back("train", &*result.train);
  if (result.out_of_fold) sets.emplace_back("out_of_fold", &*result.out_of_fold);
  if (result.validation) sets.emplace_back("validation", &*result.validation);
  if (result.cross_validation)
    sets.emplace_back("cross_validation", &result.cross_validation->metrics);
  if (result.test) sets.emplace_back("test", &*result.test);
  return sets;
}

// Networks learn standardised targets. The losses of several cannot be told apart again.
std::optional<double> progressive_loss(const TrainResult& result) {
  const Progress& end = result.summary.progress;
  const Preprocessor& preprocessor = result.trained.preprocessor;
  if (end.planned_epochs != 1) return std::nullopt;
  if (preprocessor.task() != Task::kRegression || result.trained.model->is_convex())
    return end.loss;
  const Regression& regression = preprocessor.regression();
  if (regression.targets() > 1) return std::nullopt;
  const double deviation = preprocessor.target_moments().deviation;
  return end.loss * (regression.is_plain() ? deviation * deviation : regression.scales[0].loss);
}

Json to_json(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  Json json = {{"model", result.trained.model->spec()},
               {"parameters", result.trained.model->layout().parameters()},
               {"samples_seen", summary.progress.samples_seen},
               {"updates", summary.progress.updates},
               {"epochs", summary.progress.epochs_done},
               {"stop_reason", name_of(summary.stop_reason)},
               {"train_seconds", result.train_seconds},
               {"eval_seconds", result.eval_seconds},
               {"settings", values_of(result.options)}};
  if (const std::optional<double> loss = progressive_loss(result)) json["progressive_loss"] = *loss;
  if (summary.best_epoch > 0) json["best_epoch"] = summary.best_epoch;
  const NamedMetrics sets = named_metrics(result);
  for (const auto& [name, metrics] : sets) json[name] = to_json(*metrics);
  if (!sets.empty()) json["guessing"] = figures_json(guessing_figures(*sets.back().second));
  if (const std::optional<CrossValidation>& folded = result.cross_validation) {
    for (const auto& figures : folded->folds) json["folds"].push_back(figures_json(figures));
    json["cross_validation_seconds"] = folded->seconds;
  }
  json["history"] = Json::array();
  for (const HistoryPoint& point : summary.history) {
    json["history"].push_back({{"samples_seen", point.samples_seen}, {"loss", point.loss}});
  }
  return json;
}

}  // namespace schuss
