// The parts of summary.h that are for programs to read.
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "schuss/base/text.h"
#include "schuss/io/table/csv_writer.h"
#include "schuss/study/results/summary.h"
#include "schuss/study/results/verdict_text.h"

namespace schuss::study {
namespace {

Json choices_json(const Configuration& configuration) {
  return OptionValues(configuration.choices.begin(), configuration.choices.end());
}

Json verdict_json(const Design& design, const Verdict& verdict) {
  const auto configurations = [](const std::vector<const Outcome*>& outcomes) {
    Json list = Json::array();
    for (const Outcome* one : outcomes) list.push_back(choices_json(*one->configuration));
    return list;
  };
  Json json = {{"text", verdict_text(design, verdict)},
               {"most_accurate", configurations(verdict.most_accurate)},
               {"fastest", configurations(verdict.fastest)},
               {"diverged", configurations(verdict.diverged)},
               {"at_chance", configurations(verdict.at_chance)}};
  if (verdict.recommended != nullptr) {
    json["recommended"] = choices_json(*verdict.recommended->configuration);
    json["judged_by"] = verdict.judged_by;
    json["command"] = verdict.command;
  }
  if (verdict.guessing) json["guessing"] = {{verdict.guessing->key, verdict.guessing->value}};
  if (const std::optional<Baseline>& baseline = verdict.baseline) {
    constexpr std::array kStandings = {"worse", "level", "better"};
    json["baseline"] = {{"standing", kStandings.at(static_cast<std::size_t>(baseline->standing))},
                        {"judged_by", baseline->figure.key},
                        {"command", baseline->command},
                        {"run", parse_json(baseline->outcome.configuration->runs[0].details)}};
  }
  if (verdict.quality) json["quality"] = {{verdict.quality->key, verdict.quality->value}};
  if (!verdict.fastest.empty()) json["fastest_seconds"] = verdict.fastest_seconds;
  if (verdict.useful_batch) json["useful_batch"] = *verdict.useful_batch;
  if (verdict.knee) json["knee"] = *verdict.knee;
  return json;
}

Json outcome_json(const Outcome& one) {
  Json json = {{"options", choices_json(*one.configuration)},
               {"tuned", one.configuration->runs.front().tuned},
               {"runs", one.configuration->runs.size()},
               {"diverged", one.diverged}};
  const auto add = [&](const std::string& name, const Estimate& estimate) {
    if (estimate.count() > 0) json[name] = estimate.mean();
    if (estimate.count() > 1) json[name + "_margin"] = estimate.margin();
  };
  if (one.figure) add(one.figure->key, one.score);
  for (const auto& [key, score] : one.fine_scores) add(key, score);
  add("loss", one.loss);
  add("train_loss", one.train_loss);
  add("train_seconds", one.seconds);
  add("updates", one.updates);
  add("target_seconds", one.target_seconds);
  add("target_updates", one.target_updates);
  add("agreement", one.agreement);
  add("weight_distance", one.weight_distance);
  add("gradient_variance", one.batch_variance);
  add("useful_batch", one.useful_batch);
  return json;
}

Json run_json(const Configuration& configuration, const Run& run) {
  Json json = {{"seed", run.seed}, {"options", choices_json(configuration)}};
  json.update(parse_json(run.details));
  json["curve_seconds"] = run.curve_seconds;
  json["tuning_seconds"] = run.tuning_seconds;
  if (const std::optional<CurvePoint>& at = run.at_target) {
    json["target"] = {
        {"samples_seen", at->samples_seen}, {"updates", at->updates}, {"seconds", at->seconds}};
  }
  for (const NoisePoint& point : run.noise) {
    json["noise"].push_back(
        {{"samples_seen", point.samples_seen}, {"updates", point.updates}, {"scale", point.scale}});
  }
  return json;
}

// Each line starts with the cells that say which run it is of. `lines(run)` gives the rest.
template <class Lines>
std::string csv_of(const Study& study, const std::string& header, const Lines& lines) {
  std::string csv;
  for (const Variation& varied : study.design.variations) {
    if (varied.option != "seed") csv += varied.option + ",";
  }
  csv += "seed," + header + "\n";
  for (const Configuration& configuration : study.configurations) {
    std::string key;
    for (const auto& [option, value] : configuration.choices) {
      if (option != "seed") key += csv_cell(value) + ",";
    }
    for (const Run& run : configuration.runs) {
      for (const std::string& line : lines(run))
        csv += fmt::format("{}{},{}\n", key, run.seed, line);
    }
  }
  return csv;
}

// Those that only some runs have.
std::map<std::string, double> optional_cells(const Run& run) {
  std::map<std::string, double> cells;
  for (const auto& [set, figures] : run.figures) {
    for (const Figure& figure : figures) cells[set + "_" + figure.key] = figure.value;
  }
  for (const auto& [option, value] : run.tuned) cells["tuned_" + option] = to_number(value).value();
  if (run.at_target) {
    cells["target_seconds"] = run.at_target->seconds;
    cells["target_updates"] = static_cast<double>(run.at_target->updates);
  }
  if (run.batch_variance) cells["gradient_variance"] = *run.batch_variance;
  return cells;
}

}  // namespace

Json to_json(const Study& study) {
  const std::vector<Outcome> outcomes = outcomes_of(study);
  Json configurations = Json::array();
  Json runs = Json::array();
  for (const Outcome& one : outcomes) {
    configurations.push_back(outcome_json(one));
    for (const Run& run : one.configuration->runs)
      runs.push_back(run_json(*one.configuration, run));
  }
  return {{"verdict", verdict_json(study.design, judge(study, outcomes))},
          {"interrupted", study.interrupted},
          {"prepare_seconds", study.prepare_seconds},
          {"configurations", configurations},
          {"arms", configurations},  // Its name in release 0.1.0.

          {"runs", runs}};
}

std::string runs_csv(const Study& study) {
  std::set<std::string> columns;
  for (const Configuration& configuration : study.configurations) {
    for (const Run& run : configuration.runs) {
      for (const auto& cell : optional_cells(run)) columns.insert(cell.first);
    }
  }
  std::string header = "stop_reason,parameters,samples_seen,updates,train_seconds,eval_seconds";
  for (const std::string& column : columns) header += "," + column;
  return csv_of(study, header, [&](const Run& run) {
    std::string line =
        fmt::format("{},{},{},{},{:.6g},{:.6g}", name_of(run.stop_reason), run.parameters,
                    run.samples_seen, run.updates, run.train_seconds, run.eval_seconds);
    const std::map<std::string, double> cells = optional_cells(run);
    for (const std::string& column : columns) {
      line += cells.contains(column) ? fmt::format(",{:.9g}", cells.at(column)) : ",";
    }
    return std::vector{line};
  });
}

std::string history_csv(const Study& study) {
  return csv_of(study, "samples_seen,updates,seconds,loss", [](const Run& run) {
    std::vector<std::string> lines;
    for (const auto& [samples, updates, seconds, loss] : run.history) {
      lines.push_back(fmt::format("{},{},{:.6g},{:.6g}", samples, updates, seconds, loss));
    }
    return lines;
  });
}

std::string curves_csv(const Study& study) {
  return csv_of(study, "samples_seen,updates,seconds,loss,score", [](const Run& run) {
    std::vector<std::string> lines;
    for (const auto& [samples, updates, seconds, loss, score] : run.curve) {
      lines.push_back(
          fmt::format("{},{},{:.6g},{:.6g},{:.6g}", samples, updates, seconds, loss, score));
    }
    return lines;
  });
}

}  // namespace schuss::study
