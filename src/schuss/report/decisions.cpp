#include "schuss/report/decisions.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/pipeline/decision.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"

namespace schuss::report {
namespace {

constexpr std::size_t kModelStyle = 0;
constexpr std::size_t kThresholdStyle = 1;
constexpr std::size_t kReferenceStyle = 14;  // Dark dashes.

Series reference_line(Point from, Point to) {
  return {.points = {from, to}, .style = kReferenceStyle, .line_only = true};
}

std::vector<Plot> ranking_plots(const Metrics& metrics) {
  constexpr double kFinestStep = 0.002;
  const Ranking& ranking = *metrics.ranking;
  Series roc = {.points = {{0, 0}}, .style = kModelStyle, .line_only = true};
  Series precision = {.style = kModelStyle, .line_only = true};
  ranking.for_each_threshold([&](const OperatingPoint& point) {
    const Point place = {point.false_positive_rate(), point.recall()};
    const Point& last = roc.points.back();
    if (place.x + place.y < std::min(2.0, last.x + last.y + kFinestStep)) return;
    roc.points.push_back(place);
    if (point.true_positives > 0) precision.points.push_back({point.recall(), point.precision()});
  });
  const OperatingPoint used = ranking.at(ranking.scale().threshold);
  const auto dot = [&](double x, double y) {
    return Series{"", {{x, used.flagged() > 0 ? y : NAN}}, kThresholdStyle, true};
  };
  const double share = used.positives / (used.positives + used.negatives);
  return {{.title = fmt::format("ROC curve: AUC {}", rounded(*metrics.auc)),
           .x_label = "false positive rate",
           .y_label = "recall",
           .series = {reference_line({0, 0}, {1, 1}), roc,
                      dot(used.false_positive_rate(), used.recall())}},
          {.title = fmt::format("Precision and recall: average precision {}",
                                rounded(*metrics.average_precision)),
           .x_label = "recall",
           .y_label = "precision",
           .series = {reference_line({0, share}, {1, share}), precision,
                      dot(used.recall(), used.precision())}}};
}

// The band is Wilson's 95% interval.
Plot calibration_plot(std::span<const CalibrationBin> bins, std::string x_label,
                      std::string y_label) {
  constexpr double kZ = 1.96;
  Series observed = {.style = kModelStyle};
  double rows = 0;
  double error = 0;
  for (const auto& [count, expected, hits] : bins) {
    if (count == 0) continue;
    const double centre = (hits + kZ * kZ / 2) / (count + kZ * kZ);
    const double half =
        kZ * std::sqrt(hits * (count - hits) / count + kZ * kZ / 4) / (count + kZ * kZ);
    observed.points.push_back({expected / count, hits / count, std::max(0.0, centre - half),
                               std::min(1.0, centre + half)});
    rows += count;
    error += std::abs(expected - hits);
  }
  const double end = observed.points.back().x;
  return {.title = fmt::format("Calibration: off by {:.3f} on average", error / rows),
          .x_label = std::move(x_label),
          .y_label = std::move(y_label),
          .series = {reference_line({0, 0}, {end, end}), observed}};
}

std::string calibration_notes(const TrainedModel& trained) {
  std::vector<std::string> notes;
  tell_of_calibration(trained, notes);
  if (!notes.empty()) return paragraph("Note that " + notes.front() + ".");
  if (Decider(trained).corrections().empty()) return "";
  return paragraph("The probabilities are corrected for the class weights of training.");
}

}  // namespace

Table threshold_table(const Metrics& metrics) {
  const Ranking::Scale& scale = metrics.ranking->scale();
  Table table = {{{fmt::format("{}({}) from", scale.is_probability ? "p" : "score",
                               abridged(metrics.classes[scale.positive].name, 24)),
                   "flagged", "precision", "recall", "false positive rate", "F1", "accuracy"}}};
  for (const OperatingPoint& point : metrics.ranking->threshold_table()) {
    table.rows.push_back({fmt::format("{:.6g}{}", point.threshold,
                                      point.threshold == scale.threshold ? " (in use)" : ""),
                          percent(point.flagged_share()),
                          point.flagged() > 0 ? percent(point.precision()) : "-",
                          percent(point.recall()), percent(point.false_positive_rate()),
                          percent(point.f1()), percent(point.accuracy())});
  }
  return table;
}

std::string decisions_html(const TrainedModel& trained, const Metrics& metrics,
                           const std::string& where) {
  constexpr std::size_t kBins = 10;
  if (!metrics.calibration.empty()) {
    const Plot plot = calibration_plot(metrics.calibration, "probability of the likeliest class",
                                       "share that are right");
    return heading("Probabilities" + where) + calibration_notes(trained) + plot_grid({&plot, 1});
  }
  if (!metrics.ranking) return "";
  const Ranking::Scale& scale = metrics.ranking->scale();
  const std::string name = abridged(metrics.classes[scale.positive].name, 24);
  std::vector<Plot> plots = ranking_plots(metrics);
  if (scale.is_probability) {
    plots.push_back(calibration_plot(metrics.ranking->calibration(kBins), "p(" + name + ")",
                                     "share that are " + name));
  }
  const std::vector<Series> legend = {
      {"the model, for the class " + name, {}, kModelStyle},
      {"the threshold in use", {}, kThresholdStyle, true},
      {scale.is_probability ? "guessing, or perfect calibration" : "guessing",
       {},
       kReferenceStyle}};
  return heading("Decisions" + where) + calibration_notes(trained) + legend_html(legend) +
         plot_grid(plots) + to_html(threshold_table(metrics));
}

}  // namespace schuss::report
