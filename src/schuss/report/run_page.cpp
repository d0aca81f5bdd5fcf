#include "schuss/report/run_page.h"

#include <algorithm>

#include "schuss/metrics/choice.h"
#include "schuss/pipeline/explain/background.h"
#include "schuss/report/curves.h"
#include "schuss/report/decisions.h"
#include "schuss/report/explanation.h"
#include "schuss/report/html.h"
#include "schuss/report/mistakes.h"
#include "schuss/report/run_text.h"

namespace schuss::report {
namespace {

std::string facts_html(const Table& facts) {
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(facts.rows.size());
  for (const auto& row : facts.rows) pairs.emplace_back(row[0], row[1]);
  return definitions(pairs);
}

std::vector<Point> loss_curve(const TrainerSummary& run) {
  const Trace losses = steady_losses(run.history, run.stop_reason == StopReason::kDiverged);
  return mean_curve({&losses, 1}, Along::kExamples);
}

// Of the figure with this key, in percent if it is a share.
std::vector<Point> held_out_curve(std::span<const EpochFigures> epochs, const std::string& key) {
  std::vector<Point> points;
  for (const auto& [at, figures] : epochs) {
    const auto figure = std::ranges::find(figures, key, &Figure::key);
    if (figure == figures.end()) continue;
    points.push_back(
        {static_cast<double>(at.samples_seen), figure->value * (figure->is_share ? 100 : 1)});
  }
  return points;
}

std::string curves_html(const TrainResult& result, const Figure& headline) {
  const char* const along = label_of(Along::kExamples);
  Plot loss = {"Loss", along, "loss", false, true, {{"training", loss_curve(result.summary)}}};
  Plot quality = {"Held-out " + headline.title, along,
                  headline.title + (headline.is_share ? ", %" : "")};
  std::vector<Series> legend = {{"training"}};
  const auto add = [&](const char* name, std::span<const EpochFigures> curve) {
    if (curve.empty()) return;
    const std::size_t style = legend.size();
    legend.push_back({name, {}, style});
    quality.series.push_back({name, held_out_curve(curve, headline.key), style});
    // A network is trained on a standardised target, so only a classifier's losses compare.
    if (result.trained.preprocessor.task() != Task::kClassification) return;
    loss.series.push_back({name, held_out_curve(curve, "loss"), style});
  };
  add("validation", result.validation_curve);
  add("test", result.test_curve);
  std::vector<Plot> plots = {loss};
  if (!quality.series.empty()) plots.push_back(quality);
  return heading("Curves") + legend_html(legend) + plot_grid(plots) +
         paragraph(
             "The training loss is that of the batches as they were taken, with any label "
             "smoothing, dropout and shifts.");
}

// A page takes a small sample, on one thread, so that it adds little to its command.
std::string columns_html(const TrainedModel& trained, const Dataset& data) {
  constexpr std::size_t kRows = 2000;
  if (!Background::suits(trained) || data.rows() < 2) return "";
  ThreadPool alone(1);
  std::vector<std::string> told_before;
  return importance_html(column_importance(trained, data, kRows, {}, alone, told_before));
}

std::string findings_html(const TrainedModel& trained, const Metrics& metrics, const Dataset& data,
                          const std::string& where) {
  constexpr std::size_t kMostClassesInList = 200;
  std::string html = decisions_html(trained, metrics, where) + columns_html(trained, data);
  if (!metrics.classes.empty() && !metrics.multi_label)
    html += heading("Confusion" + where) + confusion_html(metrics);
  if (!metrics.worst.empty())
    html += heading("Worst mistakes" + where) + worst_mistakes_html(metrics, data);
  if (!metrics.classes.empty() && metrics.classes.size() <= kMostClassesInList) {
    html += heading("Classes" + where) + to_html(class_table(metrics));
  }
  return html;
}

}  // namespace

std::string training_page(const TrainResult& result, const TrainingData& data) {
  const NamedMetrics sets = named_metrics(result);
  std::string body;
  if (sets.empty()) {
    body =
        paragraph(result.summary.stop_reason == StopReason::kDiverged ? explain_divergence(result)
                  : result.summary.stop_reason == StopReason::kInterrupted
                      ? "The run was interrupted."
                      : "No rows were kept to evaluate on.") +
        curves_html(result, {"loss", "loss", 0});
  } else {
    const auto& [name, metrics] = sets.back();
    const Dataset& judged = name == "test"                            ? *data.test
                            : name == "validation" && data.validation ? *data.validation
                                                                      : data.train;
    const std::vector<Figure> figures = figures_of(*metrics);
    std::optional<std::string> followed = result.options.metric;
    // A threshold that is chosen at the end would make the curve of accuracy jump there.
    if (!followed && result.options.decision.needs_rows()) followed = "auc";
    const std::string note = metrics_note(result);
    body = to_html(metrics_table(sets)) + (note.empty() ? "" : paragraph(note)) +
           curves_html(result, figure_for(followed, figures).value_or(figures.front())) +
           findings_html(
               result.trained, *metrics, judged,
               fmt::format(" on the {} rows", name == "train" ? "training" : set_title(name)));
  }
  return page("Training report", paragraph(data.train.source) + body + heading("The run") +
                                     facts_html(run_facts(result)));
}

std::string evaluation_page(const TrainedModel& trained, const Metrics& metrics,
                            const Dataset& data) {
  return page("Evaluation report", paragraph(data.source) +
                                       to_html(metrics_table({{"", &metrics}})) +
                                       findings_html(trained, metrics, data, "") +
                                       heading("The model") + facts_html(model_facts(trained)));
}

std::string explanation_page(const TrainedModel& trained, const ImportanceSummary& summary,
                             const std::string& source) {
  return page("Explanation report", paragraph(source) + importance_html(summary) +
                                        heading("The model") + facts_html(model_facts(trained)));
}

}  // namespace schuss::report
