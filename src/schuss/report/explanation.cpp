#include "schuss/report/explanation.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/time_units.h"
#include "schuss/pipeline/explain/column_cells.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"

namespace schuss::report {
namespace {

constexpr std::size_t kLongestLevel = 28;

// Such as "log-odds of Yes", or the target's name.
std::string quantity_of(const ImportanceSummary& summary, std::size_t output) {
  const std::string name = abridged(summary.outputs[output], kLongestLevel);
  return summary.units.empty() ? name : fmt::format("{} of {}", summary.units, name);
}

std::string level_of(const SourceColumn& column, const EffectPoint& point) {
  if (column.kind == SourceColumn::kCategory)
    return point.level.empty() ? "(missing)" : abridged(point.level, kLongestLevel);
  if (std::isnan(point.value)) return "(missing)";
  if (column.kind != SourceColumn::kDate) return fmt::format("{:.10g}", point.value);
  std::string date = date_text(point.value);
  if (!column.dates.is_clock()) return date;
  const long long minutes = std::llround(point.value / 60);
  return fmt::format("{}:{:02}", minutes / 60, std::abs(minutes % 60));
}

std::string effect_as_bars(const ColumnImportance& entry, const std::string& quantity) {
  std::vector<EffectPoint> points = entry.effect;
  if (entry.column.kind == SourceColumn::kCategory)
    std::ranges::stable_sort(points, std::greater(), &EffectPoint::mean);
  BarChart chart = {entry.column.name, quantity};
  for (const EffectPoint& point : points)
    chart.bars.push_back({level_of(entry.column, point), point.mean});
  return to_html(chart);
}

std::string effect_as_line(const ColumnImportance& entry, const std::string& quantity) {
  constexpr double kRangeForLogarithms = 100;
  const SourceColumn& column = entry.column;
  Plot plot = {.title = column.name,
               .x_label = abridged(column.name, 48),
               .y_label = quantity,
               .series = {{}},
               .x_from_zero = false};
  double origin = 0;
  double unit = 1;
  if (column.kind == SourceColumn::kDate) {
    unit = column.dates.is_clock() ? kSecondsInHour : kSecondsInDay;
    if (unit == kSecondsInDay)
      origin = std::floor(entry.effect.front().value / kSecondsInDay) * kSecondsInDay;
    plot.x_label = unit == kSecondsInDay ? "days after " + date_text(origin) : "hours";
  }
  std::vector<Point>& line = plot.series.front().points;
  for (const EffectPoint& point : entry.effect) {
    if (std::isnan(point.value)) {
      plot.title += fmt::format(" (if missing: {})", rounded(point.mean));
    } else {
      line.push_back({(point.value - origin) / unit, point.mean, point.low, point.high});
    }
  }
  plot.log_x = column.kind != SourceColumn::kDate && line.front().x > 0 &&
               line.back().x > kRangeForLogarithms * line.front().x;
  return to_html(plot);
}

}  // namespace

Table importance_table(const ImportanceSummary& summary, std::size_t most) {
  double total = 0;
  for (const ColumnImportance& entry : summary.columns) total += entry.importance;
  const bool has_classes = summary.outputs.size() > 1;
  Table table = {{{"column", "importance", "share", "lowest at", "highest at"}}};
  if (has_classes) table.rows.front().insert(table.rows.front().begin() + 3, "most for");
  for (const ColumnImportance& entry : summary.columns) {
    if (table.rows.size() > most) break;
    std::vector<std::string>& row = table.rows.emplace_back(std::vector<std::string>{
        entry.column.name,
        entry.column.kind == SourceColumn::kLeftOut ? "left out" : rounded(entry.importance),
        percent(total > 0 ? entry.importance / total : 0)});
    if (entry.effect.size() < 2) continue;
    if (has_classes) row.push_back(abridged(summary.outputs[entry.output], kLongestLevel));
    const auto [lowest, highest] =
        std::ranges::minmax_element(entry.effect, {}, &EffectPoint::mean);
    row.push_back(level_of(entry.column, *lowest));
    row.push_back(level_of(entry.column, *highest));
  }
  return table;
}

std::string importance_caption(const ImportanceSummary& summary) {
  const std::string what = summary.outputs.size() == 1
                               ? (summary.units.empty() ? "" : "the ") + quantity_of(summary, 0)
                           : summary.units.empty()  ? "a prediction"
                           : summary.units == "log" ? "a prediction's logarithm"
                                                    : "a class's " + summary.units;
  return fmt::format("Importance is how far a column moves {}, on average over {} rows.", what,
                     with_commas(summary.rows));
}

std::string importance_html(const ImportanceSummary& summary) {
  constexpr std::size_t kMostBars = 11;  // Twelve figures fill a grid of any width.
  constexpr std::size_t kMostValuesAsBars = 4;
  BarChart ranking = {summary.columns.size() > kMostBars
                          ? fmt::format("Importance: the first {} of {} columns", kMostBars,
                                        with_commas(summary.columns.size()))
                          : "Importance",
                      "mean size of contribution"};
  std::string effects;
  for (const ColumnImportance& entry : summary.columns) {
    if (ranking.bars.size() == kMostBars) break;
    ranking.bars.push_back({entry.column.name, entry.importance});
    if (entry.effect.empty()) continue;
    const std::string quantity = "effect on " + quantity_of(summary, entry.output);
    effects +=
        entry.column.kind == SourceColumn::kCategory || entry.effect.size() <= kMostValuesAsBars
            ? effect_as_bars(entry, quantity)
            : effect_as_line(entry, quantity);
  }
  return heading("What moves the predictions") +
         paragraph(importance_caption(summary) +
                   " The other plots show what a column adds at each of its values. A band holds "
                   "80% of the rows, and is wide where the effect depends on other columns. They "
                   "describe the model, and are no proof of cause.") +
         figure_grid(to_html(ranking) + effects);
}

}  // namespace schuss::report
