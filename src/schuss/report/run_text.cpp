#include "schuss/report/run_text.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"

namespace schuss::report {

std::string settings_text(const TrainOptions& options) {
  const OptionValues defaults = values_of({});
  TrainOptions copy = options;
  std::vector<std::string> words;
  for (const OptionGroup& group : describe(copy)) {
    for (const Option& option : group.options) {
      const std::string& name = option.name();
      const std::optional<std::string> value = option.get();
      if (!value || name == "model") continue;
      if (defaults.contains(name) && defaults.at(name) == *value) continue;
      words.push_back("--" + name + (option.is_flag() ? "" : " " + shell_word(*value)));
    }
  }
  return join(words, " ");
}

Table model_facts(const TrainedModel& trained) {
  Table facts = {.name_columns = 2};
  for (const std::string& line : trained.preprocessor.summary()) {
    facts.rows.push_back({facts.rows.empty() ? "data" : "", line});
  }
  facts.rows.push_back({"model", trained.model->spec()});
  facts.rows.push_back({"parameters", with_commas(trained.model->layout().parameters())});
  return facts;
}

Table run_facts(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  const Progress& end = summary.progress;
  Table facts = model_facts(result.trained);
  facts.rows.push_back({"method", settings_text(result.options)});
  facts.rows.push_back(
      {"trained", fmt::format("{} examples in {} updates and {:.2f} s; stopped by {}",
                              with_commas(end.samples_seen), with_commas(end.updates),
                              result.train_seconds, name_of(summary.stop_reason))});
  if (end.planned_samples == 0 && end.samples_seen > 0) {
    facts.rows.push_back({"loss", rounded(end.loss, 4) + ", on each row before it was learnt"});
  }
  if (summary.best_epoch > 0) {
    facts.rows.push_back({"kept", fmt::format("epoch {} of {}, which validated best",
                                              summary.best_epoch, end.epochs_done)});
  }
  return facts;
}

Table metrics_table(const NamedMetrics& sets) {
  Table table = {{{"", "rows"}}};
  for (const auto& [name, metrics] : sets) table.rows.push_back({name, with_commas(metrics->rows)});
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const Metrics& metrics = *sets[i].second;
    for (const Figure& figure : figures_of(metrics)) {
      const bool repeats =
          figure.key != "loss" && std::abs(figure.value - metrics.loss) <= 1e-5 * metrics.loss;
      if (repeats && (figure.key == "objective" || figure.key == "log_loss")) continue;
      std::vector<std::string>& header = table.rows.front();
      const std::size_t column =
          std::find(header.begin(), header.end(), figure.title) - header.begin();
      if (column == header.size()) header.push_back(figure.title);
      table.rows[i + 1].resize(header.size());
      table.rows[i + 1][column] = figure.text();
    }
  }
  return table;
}

Table class_table(const Metrics& metrics) {
  Table table = {{{"class", "rows", "precision", "recall"}}};
  const auto share = [](double value, std::size_t of) { return of > 0 ? percent(value) : "-"; };
  for (const ClassMetrics& c : metrics.classes) {
    table.rows.push_back({c.name, with_commas(c.rows), share(c.precision(), c.predicted),
                          share(c.recall(), c.rows)});
  }
  return table;
}

Table chunk_table(const Metrics& metrics) {
  Table table = class_table({.classes = metrics.chunk_types});
  table.rows.front() = {"type", "chunks", "precision", "recall", "F1"};
  for (std::size_t i = 0; i < metrics.chunk_types.size(); ++i) {
    table.rows[i + 1].push_back(percent(metrics.chunk_types[i].f1()));
  }
  return table;
}

Table confusion_table(const Metrics& metrics) {
  Table table = {{{"actual \\ predicted"}}};
  for (const ClassMetrics& c : metrics.classes) {
    table.rows.front().push_back(c.name);
    table.rows.emplace_back(metrics.classes.size() + 1, "0").front() = c.name;
  }
  for (const auto& [cell, count] : metrics.confusion)
    table.rows[cell.first + 1][cell.second + 1] = with_commas(count);
  return table;
}

}  // namespace schuss::report
