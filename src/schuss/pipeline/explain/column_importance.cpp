#include "schuss/pipeline/explain/column_importance.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "schuss/optim/sample.h"
#include "schuss/pipeline/explain/column_cells.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr std::size_t kColumnsWithEffects = 20;
constexpr std::size_t kEffectLevels = 12;
constexpr std::size_t kEffectGroups = 24;
constexpr std::size_t kFewestInGroup = 8;
constexpr std::size_t kKeptValues = 1 << 22;  // Effects come from the rows that fit in these.
constexpr std::size_t kRowsBetweenPolls = 512;

EffectPoint effect_point(std::string level, double value, std::vector<double> contributions) {
  std::ranges::sort(contributions);
  const std::size_t rows = contributions.size();
  const double sum = std::accumulate(contributions.begin(), contributions.end(), 0.0);
  return {std::move(level),
          value,
          rows,
          sum / static_cast<double>(rows),
          contributions[rows / 10],
          contributions[rows - 1 - rows / 10]};
}

std::vector<EffectPoint> effect_of_levels(const ColumnCells& cells, std::size_t column,
                                          std::span<const RowIndex> rows,
                                          std::span<const double> contributions) {
  std::map<std::string, std::vector<double>> levels;
  for (std::size_t i = 0; i < rows.size(); ++i)
    levels[cells.text(column, rows[i])].push_back(contributions[i]);
  std::vector<EffectPoint> points;
  points.reserve(levels.size());
  for (auto& [level, own] : levels) points.push_back(effect_point(level, 0, std::move(own)));
  std::ranges::stable_sort(points, std::greater(), &EffectPoint::rows);
  points.resize(std::min(points.size(), kEffectLevels));
  return points;
}

// Groups of about as many rows each. Equal values stay together, and a common one stands alone.
std::vector<EffectPoint> effect_of_numbers(std::span<const double> values,
                                           std::span<const double> contributions) {
  std::map<double, std::vector<double>> by_value;
  std::vector<double> missing;
  for (std::size_t i = 0; i < values.size(); ++i)
    (std::isfinite(values[i]) ? by_value[values[i]] : missing).push_back(contributions[i]);
  const std::size_t enough = by_value.size() <= kEffectLevels
                                 ? 1
                                 : std::max(kFewestInGroup, values.size() / kEffectGroups);
  std::vector<EffectPoint> points;
  std::vector<double> places;
  std::vector<double> group;
  const auto close_group = [&] {
    if (!group.empty()) points.push_back(effect_point("", places[places.size() / 2], group));
    places.clear();
    group.clear();
  };
  std::size_t left = values.size() - missing.size();
  for (const auto& [value, own] : by_value) {
    // A few rows at the end would make a wild point.
    if ((group.size() >= enough || own.size() >= enough) && 2 * left >= enough) close_group();
    places.insert(places.end(), own.size(), value);
    group.insert(group.end(), own.begin(), own.end());
    left -= own.size();
  }
  close_group();
  if (!missing.empty()) points.push_back(effect_point("", NAN, missing));
  return points;
}

// Of one column, for the output that it moves most.
std::vector<double> strongest_contributions(std::span<const Contributions> kept,
                                            std::uint32_t column, std::size_t outputs,
                                            std::size_t& output) {
  std::vector by_output(outputs, std::vector<double>(kept.size()));
  std::vector<double> sizes(outputs);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const auto found = std::ranges::lower_bound(kept[i].columns, column);
    if (found == kept[i].columns.end() || *found != column) continue;
    for (std::size_t k = 0; k < outputs; ++k) {
      by_output[k][i] = kept[i].values[(found - kept[i].columns.begin()) * outputs + k];
      sizes[k] += std::abs(by_output[k][i]);
    }
  }
  output = std::ranges::max_element(sizes) - sizes.begin();
  return by_output[output];
}

}  // namespace

ImportanceSummary column_importance(const TrainedModel& trained, const Dataset& data,
                                    std::size_t most_rows, const ExplainOptions& options,
                                    ThreadPool& pool, std::vector<std::string>& notices,
                                    const std::function<void()>& poll) {
  require_explainable(trained);
  if (data.rows() == 0) throw Error("{} has no rows to explain", data.source);
  const Preprocessor& preprocessor = trained.preprocessor;
  const Examples examples = preprocessor.apply(without_answers(data), pool, notices);
  Random random(0, Purpose::kSampling);
  std::vector<RowIndex> rows = sample_of(all_rows(data.rows()), most_rows, random);
  Explainer explainer(trained, examples, options, pool, notices);
  ImportanceSummary summary = {rows.size(), explainer.outputs(), explainer.units(),
                               explainer.baseline()};
  const std::size_t outputs = summary.outputs.size();

  std::map<std::uint32_t, double> sizes;
  std::vector<Contributions> kept;
  std::size_t values = 0;
  explainer.explain(rows, [&](std::size_t i, const Contributions& row) {
    if (poll && i % kRowsBetweenPolls == 0) poll();
    for (std::size_t k = 0; k < row.values.size(); ++k)
      sizes[row.columns[k / outputs]] += std::abs(row.values[k]);
    if ((values += row.values.size()) <= kKeptValues || kept.empty()) kept.push_back(row);
  });
  rows.resize(kept.size());
  const bool is_wide = preprocessor.column(0).kind == SourceColumn::kSparse;
  for (std::uint32_t j = 0; j < preprocessor.columns() && !is_wide; ++j) sizes.try_emplace(j);

  std::vector<std::pair<std::uint32_t, double>> order(sizes.begin(), sizes.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.second; });
  const ColumnCells cells(preprocessor, data);
  const std::vector<std::string>& targets = preprocessor.regression().other_targets;
  for (const auto& [column, size] : order) {
    if (std::ranges::count(targets, preprocessor.column(column).name) > 0) continue;
    ColumnImportance& entry = summary.columns.emplace_back(ColumnImportance{
        preprocessor.column(column), size / static_cast<double>(summary.rows * outputs)});
    const SourceColumn::Kind kind = entry.column.kind;
    if (summary.columns.size() > kColumnsWithEffects || size == 0 || kind == SourceColumn::kText)
      continue;
    const std::vector<double> own = strongest_contributions(kept, column, outputs, entry.output);
    entry.effect = kind == SourceColumn::kCategory
                       ? effect_of_levels(cells, column, rows, own)
                       : effect_of_numbers(cells.numbers(column, rows, pool), own);
  }
  return summary;
}

Json to_json(const ImportanceSummary& summary) {
  Json importance = Json::object();
  Json effects = Json::object();
  for (const ColumnImportance& entry : summary.columns) {
    // An ordered object would search all its keys for each of a wide matrix's.
    importance.get_ref<Json::object_t&>().emplace_back(entry.column.name, entry.importance);
    if (entry.effect.empty()) continue;
    Json& effect = effects[entry.column.name] = {{"output", summary.outputs[entry.output]}};
    const bool has_levels = entry.column.kind == SourceColumn::kCategory;
    for (const EffectPoint& point : entry.effect) {
      effect["points"].push_back({{"value", has_levels ? Json(point.level) : Json(point.value)},
                                  {"rows", point.rows},
                                  {"mean", point.mean},
                                  {"low", point.low},
                                  {"high", point.high}});
    }
  }
  return {{"rows", summary.rows},
          {"outputs", summary.outputs},
          {"units", summary.units.empty() ? "target" : summary.units},
          {"baseline", summary.baseline},
          {"importance", std::move(importance)},
          {"effects", std::move(effects)}};
}

}  // namespace schuss
