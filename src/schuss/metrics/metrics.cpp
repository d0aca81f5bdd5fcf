#include "schuss/metrics/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>
#include "schuss/base/rounding.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::size_t kUsualTop = 5;

// As fastText has them: the labels found in all rows, over those offered and over those to find.
void add_figures_at(std::size_t k, const Metrics& metrics, std::vector<Figure>& figures) {
  const auto ranks =
      std::span(metrics.labels_by_rank).first(std::min(k, metrics.labels_by_rank.size()));
  const double found = std::accumulate(ranks.begin(), ranks.end(), 0.0);
  figures.push_back({fmt::format("precision_at_{}", k), fmt::format("P@{}", k),
                     found / static_cast<double>(ranks.size() * metrics.rows), true});
  figures.push_back({fmt::format("recall_at_{}", k), fmt::format("R@{}", k),
                     found / static_cast<double>(std::max<std::size_t>(metrics.labels, 1)), true});
}

// The macro mean is over the classes that some row has or was given.
void add_label_figures(const Metrics& metrics, std::vector<Figure>& figures) {
  if (metrics.multi_label) add_figures_at(1, metrics, figures);
  const std::size_t top = metrics.top.value_or(kUsualTop);
  if (top > 1 || !metrics.multi_label) add_figures_at(top, metrics, figures);
  ClassMetrics all = {.rows = metrics.labels};
  double sum = 0;
  double count = 0;
  for (const ClassMetrics& one : metrics.classes) {
    all.predicted += one.predicted;
    all.correct += one.correct;
    sum += one.f1();
    count += one.rows + one.predicted > 0 ? 1 : 0;
  }
  figures.push_back({"micro_f1", "micro F1", all.f1(), true});
  figures.push_back({"macro_f1", "macro F1", sum / std::max(count, 1.0), true});
}

}  // namespace

void Metrics::set_ranking(Ranking rows_in_order) {
  ranking = std::make_shared<const Ranking>(std::move(rows_in_order));
  auc = ranking->auc();
  average_precision = ranking->average_precision();
}

void Metrics::set_accuracy(std::size_t count) {
  std::size_t correct = 0;
  for (std::int32_t c = 0; c < std::ssize(classes); ++c) {
    correct += classes[c].correct;
    if (classes[c].correct > 0) confusion[{c, c}] = classes[c].correct;
  }
  accuracy = static_cast<double>(correct) / static_cast<double>(count);
}

std::string Figure::text() const { return is_share ? percent(value) : rounded(value, 4); }

std::vector<Figure> figures_of(const Metrics& metrics) {
  std::vector<Figure> figures;
  const auto add = [&](const char* key, const char* title, std::optional<double> value,
                       bool share = false) {
    if (value) figures.push_back({key, title, *value, share});
  };
  if (metrics.chunks) {
    add("f1", "F1", metrics.chunks->f1(), true);
    add("precision", "precision", metrics.chunks->precision(), true);
    add("recall", "recall", metrics.chunks->recall(), true);
  }
  add("accuracy", "accuracy", metrics.accuracy, true);
  if (metrics.multi_label || metrics.top) add_label_figures(metrics, figures);
  add("auc", "AUC", metrics.auc);
  add("average_precision", "avg. precision", metrics.average_precision);
  add("rmse", "RMSE", metrics.rmse);
  add("r2", "R2", metrics.r2);
  add("mae", "MAE", metrics.mae);
  add("deviance", "deviance", metrics.deviance);
  add("pinball", "pinball", metrics.pinball);
  add("coverage", "coverage", metrics.coverage, true);
  std::stable_partition(figures.begin(), figures.end(),
                        [&](const Figure& one) { return one.key == metrics.leading_key; });
  add("inertia", "inertia", metrics.inertia);
  // A row has no loss if the model does not know its class, or one of its tags.
  const bool none_known =
      !metrics.classes.empty() && std::ranges::none_of(metrics.classes, &ClassMetrics::rows);
  if (std::isnan(metrics.loss) && (none_known || metrics.tokens > 0)) return figures;
  add("loss", "loss", metrics.loss);
  add("objective", "objective", metrics.objective);
  add("log_loss", "log loss", metrics.log_loss);
  return figures;
}

Json to_json(const Metrics& metrics) {
  constexpr std::size_t kMostClassesInMatrix = 1000;
  Json json = {{"rows", metrics.rows}};
  for (const Figure& figure : figures_of(metrics)) json[figure.key] = figure.value;
  if (metrics.tokens > 0) json["tokens"] = metrics.tokens;
  for (const TargetErrors& target : metrics.targets) {
    for (const auto& [level, pinball, below] : target.quantiles) {
      json["quantiles"].push_back({{"target", target.name},
                                   {"level", level},
                                   {"pinball", pinball / target.weight},
                                   {"below", below / target.weight}});
    }
    if (metrics.targets.size() == 1) break;
    Json own = {{"name", target.name},
                {"rmse", std::sqrt(target.squared / target.weight)},
                {"mae", target.absolute / target.weight}};
    if (target.spread > 0) own["r2"] = 1 - target.squared / target.spread;
    if (metrics.deviance) own["deviance"] = target.deviance / target.weight;
    json["targets"].push_back(std::move(own));
  }
  for (const ClassMetrics& c : metrics.chunk_types) {
    json["chunks"].push_back({{"name", c.name},
                              {"count", c.rows},
                              {"precision", c.precision()},
                              {"recall", c.recall()},
                              {"f1", c.f1()}});
  }
  for (const ClassMetrics& c : metrics.classes) {
    json["classes"].push_back(
        {{"name", c.name}, {"rows", c.rows}, {"precision", c.precision()}, {"recall", c.recall()}});
  }
  if (const std::size_t n = metrics.classes.size();
      n > 0 && n <= kMostClassesInMatrix && !metrics.multi_label) {
    std::vector matrix(n, std::vector<std::size_t>(n));
    for (const auto& [cell, count] : metrics.confusion) matrix[cell.first][cell.second] = count;
    json["confusion"] = matrix;
  }
  if (!metrics.ranking) return json;
  json["positive"] = metrics.classes[metrics.ranking->scale().positive].name;
  json["threshold"] = metrics.ranking->scale().threshold;
  for (const OperatingPoint& point : metrics.ranking->threshold_table()) {
    json["thresholds"].push_back({{"threshold", point.threshold},
                                  {"flagged", point.flagged_share()},
                                  {"precision", point.precision()},
                                  {"recall", point.recall()},
                                  {"false_positive_rate", point.false_positive_rate()},
                                  {"f1", point.f1()},
                                  {"accuracy", point.accuracy()}});
  }
  return json;
}

double area_under_roc(std::vector<float> negatives, std::vector<float> positives) {
  return Ranking({std::move(negatives)}, {std::move(positives)}).auc();
}

}  // namespace schuss
