#include "schuss/pipeline/run/monitor.h"

#include <cmath>

#include "schuss/metrics/choice.h"

namespace schuss {
namespace {

constexpr double kTieBreak = 1e-9;  // The weight of the loss beside a score of counts.

double cost_by_metric(const std::string& metric, const Metrics& metrics) {
  const std::optional<Figure> figure = figure_for(metric, figures_of(metrics));
  if (!figure) return HUGE_VAL;
  if (!higher_is_better(figure->key)) return figure->value;
  return -figure->value + (metrics.classes.empty() ? 0 : kTieBreak * metrics.loss);
}

}  // namespace

Observers Monitor::observers(const Penalty& penalty) {
  Observers observers = {.on_progress = settings_.on_progress,
                         .on_epoch = std::bind_front(&Monitor::on_epoch, this),
                         .watcher = this,
                         .keep_history = settings_.keep_history};
  if (sets_.has(RowSet::kValidation))
    observers.validate = std::bind_front(&Monitor::validate, this);
  if (settings_.converged)
    observers.converged = std::bind_front(&Monitor::ask_caller, this, penalty);
  return observers;
}

std::span<const float> Monitor::in_original_units(std::span<const float> weights) {
  const Preconditioner& preconditioner = result_.state.preconditioner;
  if (preconditioner.is_identity()) return weights;
  converted_ = Buffer<float>(weights);
  preconditioner.to_original(result_.trained.model->layout(), converted_);
  return converted_;
}

double Monitor::validation_cost(std::span<const float> weights) {
  const Metrics metrics = measure(RowSet::kValidation, weights);
  const std::optional<std::string>& metric = result_.options.metric;
  return metric ? cost_by_metric(*metric, metrics) : metrics.loss;
}

bool Monitor::is_due(const Progress& progress) {
  return settings_.watcher != nullptr && settings_.watcher->is_due(progress);
}

void Monitor::look(const Progress& progress, std::span<const float> weights) {
  settings_.watcher->look(progress, in_original_units(weights));
}

Metrics Monitor::measure(RowSet set, std::span<const float> weights) {
  return sets_.measure(set, result_.trained, in_original_units(weights));
}

double Monitor::validate(std::span<const float> weights) {
  const TrainOptions& options = result_.options;
  const Metrics& metrics = validation_.emplace(measure(RowSet::kValidation, weights));
  result_.validation_curve.push_back({{}, figures_of(metrics)});
  if (options.validation_loss) return options.validation_loss(metrics);
  if (options.metric) return cost_by_metric(*options.metric, metrics);
  // Smoothing holds confidence down on purpose, so there the loss only breaks ties.
  const bool smoothed = options.model.label_smoothing.value_or(0) > 0;
  return smoothed ? 1 - metrics.accuracy.value() + kTieBreak * metrics.loss : metrics.loss;
}

bool Monitor::ask_caller(const Penalty& penalty, const Progress& progress,
                         std::span<const float> weights) {
  const TrainedModel& trained = result_.trained;
  const auto model = [&] {
    return TrainedModel{trained.preprocessor, trained.model,
                        Buffer<float>(in_original_units(weights)), trained.penalty};
  };
  return settings_.converged({progress, weights, penalty.value(trained.model->layout(), weights),
                              validation_ ? &*validation_ : nullptr, model});
}

void Monitor::on_epoch(const Progress& progress, std::span<const float> weights) {
  std::vector<EpochFigures>& validation = result_.validation_curve;
  std::vector<EpochFigures>& test = result_.test_curve;
  if (sets_.has(RowSet::kValidation)) validation.back().progress = progress;
  // A run that backs off to a lower rate starts again.
  if (progress.epochs_done == 1) {
    test.clear();
    if (!validation.empty()) validation.erase(validation.begin(), validation.end() - 1);
  }
  // Each of the first epochs, and then ever more rarely. The last is evaluated anyway.
  const bool due = test.empty() || 4 * progress.epochs_done >= 5 * test.back().progress.epochs_done;
  if (settings_.follow_test && sets_.prepared().test_examples && due &&
      progress.epochs_done < progress.planned_epochs) {
    test.push_back({progress, figures_of(measure(RowSet::kTest, weights))});
  }
  if (settings_.on_epoch) settings_.on_epoch(progress);
}

}  // namespace schuss
