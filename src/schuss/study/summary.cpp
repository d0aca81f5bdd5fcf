#include "schuss/study/summary.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "schuss/base/text.h"
#include "schuss/io/csv_writer.h"

namespace schuss::study {
namespace {

std::optional<Figure> run_headline(const TrainResult& run) {
  const auto sets = named_metrics(run);
  if (sets.empty()) return std::nullopt;
  Figure figure = figures_of(*sets.back().second).front();
  figure.title = sets.back().first + " " + figure.title;
  return figure;
}

// Of `value(run)` over the runs that have one.
struct Spread {
  std::size_t count = 0;
  double mean = 0;
  double deviation = 0;

  template <class Value>
  Spread(const Arm& arm, const Value& value) {
    std::vector<double> values;
    for (const TrainResult& run : arm.runs) {
      if (const std::optional<double> found = value(run)) values.push_back(*found);
    }
    count = values.size();
    for (const double x : values) mean += x / count;
    for (const double x : values)
      deviation += count > 1 ? (x - mean) * (x - mean) / (count - 1) : 0;
    deviation = std::sqrt(deviation);
  }
};

Spread headline_spread(const Arm& arm) {
  return {arm, [](const TrainResult& run) {
            const std::optional<Figure> figure = run_headline(run);
            return figure ? std::optional(figure->value) : std::nullopt;
          }};
}

std::string headline_cell(const Arm& arm, const std::string& column_title) {
  const std::optional<Figure> figure = headline_of(arm);
  if (!figure) return "-";
  std::string cell = figure->text();
  if (const Spread spread = headline_spread(arm); spread.count > 1) {
    cell += figure->is_share ? fmt::format(" ± {:.2f}", 100 * spread.deviation)
                             : fmt::format(" ± {:.2g}", spread.deviation);
  }
  return figure->title == column_title ? cell : figure->title + " " + cell;
}

std::string stop_cell(const Arm& arm) {
  std::map<std::string_view, std::size_t> counts;
  for (const TrainResult& run : arm.runs) ++counts[name_of(run.summary.stop_reason)];
  std::vector<std::string> parts;
  for (const auto& [reason, count] : counts) {
    parts.push_back(counts.size() > 1 ? fmt::format("{} ({})", reason, count)
                                      : std::string(reason));
  }
  return join(parts, ", ");
}

std::vector<std::string> option_names(const Study& study) {
  std::vector<std::string> names;
  for (const auto& option : study.arms.front().options) names.push_back(option.first);
  return names;
}

// The header and the cells that say which run a CSV line is of.
std::string run_key_header(const Study& study) {
  std::string line;
  for (const std::string& name : option_names(study)) line += name != "seed" ? name + "," : "";
  return line + "seed";
}

std::string run_key(const Arm& arm, const TrainResult& run) {
  std::string line;
  for (const auto& [name, value] : arm.options) line += name != "seed" ? csv_cell(value) + "," : "";
  return line + std::to_string(run.options.trainer.seed);
}

std::map<std::string, double> figures_by_column(const TrainResult& run) {
  std::map<std::string, double> values;
  for (const auto& [set, metrics] : named_metrics(run)) {
    for (const Figure& figure : figures_of(*metrics)) values[set + "_" + figure.key] = figure.value;
  }
  return values;
}

}  // namespace

std::optional<Figure> headline_of(const Arm& arm) {
  for (const TrainResult& run : arm.runs) {
    if (std::optional<Figure> figure = run_headline(run)) {
      figure->value = headline_spread(arm).mean;
      return figure;
    }
  }
  return std::nullopt;
}

report::Table summary_table(const Study& study) {
  std::string title = "result";
  for (auto arm = study.arms.rbegin(); arm != study.arms.rend(); ++arm) {
    if (const std::optional<Figure> figure = headline_of(*arm)) title = figure->title;
  }
  std::vector<std::string> header = option_names(study);
  report::Table table = {.name_columns = header.size()};
  header.insert(header.end(),
                {title, "train loss", "updates", "seconds", "examples/s", "stopped by"});
  table.rows.push_back(header);

  for (const Arm& arm : study.arms) {
    const Spread loss(arm, [](const TrainResult& run) {
      return run.train ? std::optional(run.train->loss) : std::nullopt;
    });
    const Spread updates(arm,
                         [](const TrainResult& run) { return 1.0 * run.summary.progress.updates; });
    const Spread samples(
        arm, [](const TrainResult& run) { return 1.0 * run.summary.progress.samples_seen; });
    const Spread seconds(arm, [](const TrainResult& run) { return run.train_seconds; });
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const auto& option : arm.options) row.push_back(option.second);
    row.insert(row.end(),
               {headline_cell(arm, title), loss.count > 0 ? fmt::format("{:#.4g}", loss.mean) : "-",
                with_commas(std::llround(updates.mean)), fmt::format("{:.2f}", seconds.mean),
                with_commas(std::llround(samples.mean / seconds.mean)), stop_cell(arm)});
  }
  return table;
}

Json to_json(const Study& study) {
  Json runs = Json::array();
  for (const Arm& arm : study.arms) {
    for (const TrainResult& run : arm.runs) {
      Json& entry = runs.emplace_back(
          Json{{"seed", run.options.trainer.seed},
               {"options", OptionValues(arm.options.begin(), arm.options.end())}});
      entry.update(schuss::to_json(run));
    }
  }
  return {{"runs", runs}};
}

std::string runs_csv(const Study& study) {
  std::set<std::string> columns;
  for (const Arm& arm : study.arms) {
    for (const TrainResult& run : arm.runs) {
      for (const auto& figure : figures_by_column(run)) columns.insert(figure.first);
    }
  }
  std::string csv = run_key_header(study) +
                    ",stop_reason,parameters,samples_seen,updates,train_seconds,eval_seconds";
  for (const std::string& column : columns) csv += "," + column;
  csv += "\n";
  for (const Arm& arm : study.arms) {
    for (const TrainResult& run : arm.runs) {
      const Progress& end = run.summary.progress;
      csv += fmt::format("{},{},{},{},{},{:.6g},{:.6g}", run_key(arm, run),
                         name_of(run.summary.stop_reason), run.trained.model->layout().parameters(),
                         end.samples_seen, end.updates, run.train_seconds, run.eval_seconds);
      const std::map<std::string, double> values = figures_by_column(run);
      for (const std::string& column : columns)
        csv += values.contains(column) ? fmt::format(",{:.9g}", values.at(column)) : ",";
      csv += "\n";
    }
  }
  return csv;
}

std::string history_csv(const Study& study) {
  std::string csv = run_key_header(study) + ",samples_seen,updates,seconds,loss\n";
  for (const Arm& arm : study.arms) {
    for (const TrainResult& run : arm.runs) {
      const std::string key = run_key(arm, run);
      for (const HistoryPoint& point : run.summary.history) {
        csv += fmt::format("{},{},{},{:.6g},{:.6g}\n", key, point.samples_seen, point.updates,
                           point.seconds, point.loss);
      }
    }
  }
  return csv;
}

}  // namespace schuss::study
