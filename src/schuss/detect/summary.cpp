#include "schuss/detect/summary.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/detect/model/rare_groups.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"

namespace schuss::detect {
namespace {

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.2f}%", 100 * *share) : "-";
}

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

// A list, over as many rows as it needs.
void add_list(report::Table& facts, std::string name, std::span<const std::string> items) {
  constexpr std::size_t kWidth = 80;
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty() && line.size() + item.size() > kWidth) {
      facts.rows.push_back({std::exchange(name, ""), std::exchange(line, "") + ","});
    }
    line.append(line.empty() ? "" : ", ").append(item);
  }
  if (!line.empty()) facts.rows.push_back({name, line});
}

std::size_t parameters_of(const Detector& detector) {
  const Mixture& mixture = detector.mixture;
  return mixture.means.size() + mixture.variances.size() +
         std::visit([](const auto& model) { return model.parameters(); }, detector.classifier);
}

std::string threshold_text(const Threshold& threshold) {
  return fmt::format("{:.3f}, for false alarms on {:g}% of benign flows; set on {} {}",
                     threshold.score, 100 * threshold.false_alarm_rate,
                     with_commas(threshold.flows),
                     threshold.is_calibrated ? "by calibration" : "held out of training");
}

Json tally_json(const Tally& tally) {
  return {{"rows", tally.flows},
          {"detection_rate", or_null(tally.alert_rate())},
          {"alerts", tally.alerts},
          {"named", tally.named}};
}

std::vector<report::Series> roc_series(const Evaluation& evaluation) {
  std::vector<report::Series> all;
  const auto add = [&](const std::string& name, std::span<const RocPoint> points) {
    all.push_back({name, {}, all.size()});
    for (const auto [false_alarms, detected] : points) {
      all.back().points.push_back({100 * false_alarms, 100 * detected});
    }
  };
  add(evaluation.total().name, evaluation.roc);
  if (!evaluation.seen_roc.empty() && !evaluation.unseen_roc.empty()) {
    add(evaluation.total(true).name, evaluation.seen_roc);
    add(evaluation.total(false).name, evaluation.unseen_roc);
  }
  const RocPoint used = {evaluation.benign.alert_rate().value_or(0),
                         evaluation.total().alert_rate().value_or(0)};
  add("the model's threshold", {&used, 1});
  all.back().dots_only = true;
  return all;
}

}  // namespace

report::Table facts_of(const Detector& detector) {
  const FlowSchema& schema = detector.schema;
  report::Table facts = {{{"layout", schema.format}}, 2};
  add_list(facts, "numbers", schema.numbers);
  add_list(facts, "categories", schema.categories);
  std::vector<std::string> items;
  for (std::size_t field = schema.numbers.size(); field < schema.number_count(); ++field) {
    items.push_back(schema.field_name(field));
  }
  add_list(facts, "host counts", items);
  items.clear();
  for (const auto& [name, why] : schema.left_out)
    items.push_back(fmt::format("{} ({})", name, why));
  add_list(facts, "left out", items);
  items.clear();
  for (const Kind& kind : detector.kinds) items.push_back(kind.name + " " + with_commas(kind.seen));
  add_list(facts, "flows", items);
  const std::string classifier =
      detector.knows_attacks()
          ? ", and a classifier that names " + counted(detector.kinds.size() - 1, "attack")
          : "";
  facts.rows.push_back(
      {"model", counted(detector.mixture.components, "cluster") + " of benign flows" + classifier});
  facts.rows.push_back({"parameters", with_commas(parameters_of(detector))});
  facts.rows.push_back({"threshold", threshold_text(detector.threshold)});
  std::string name = "rare, taken as normal";
  for (const FlowGroup& group : rare_groups(detector)) {
    facts.rows.push_back({std::exchange(name, ""),
                          fmt::format("{:>6} with {}", percent(group.share), group.description())});
  }
  return facts;
}

Json to_json(const Detector& detector) {
  const FlowSchema& schema = detector.schema;
  Json json = {{"model", "detector"},
               {"layout", schema.format},
               {"parameters", parameters_of(detector)},
               {"threshold", detector.threshold.score},
               {"false_alarm_rate", detector.threshold.false_alarm_rate},
               {"threshold_rows", detector.threshold.flows},
               {"benign_rows", detector.kinds[0].seen},
               {"attacks", Json::object()},
               {"left_out", Json::object()}};
  for (const Kind& kind : std::span(detector.kinds).subspan(1))
    json["attacks"][kind.name] = kind.seen;
  for (const auto& [name, reason] : schema.left_out) json["left_out"][name] = reason;
  for (std::size_t field = 0; field < schema.field_count(); ++field) {
    json["features"].push_back(schema.field_name(field));
  }
  json["rare_groups"] = Json::array();
  for (const auto& [share, traits] : rare_groups(detector)) {
    Json fields = Json::object();
    for (const auto& [field, value] : traits) fields[field] = value;
    json["rare_groups"].push_back({{"share", share}, {"fields", std::move(fields)}});
  }
  return json;
}

report::Table figures_of(const Evaluation& evaluation) {
  return {{{"", "rows", "accuracy", "detected", "false alarms", "AUC"},
           {evaluation.source, with_commas(evaluation.rows()), percent(evaluation.accuracy()),
            percent(evaluation.total().alert_rate()), percent(evaluation.benign.alert_rate()),
            evaluation.auc ? fmt::format("{:.4f}", *evaluation.auc) : "-"}}};
}

report::Table kinds_of(const Evaluation& evaluation) {
  report::Table table = {{{"attacks", "kind", "flows", "detected", "and rightly named"}}, 2};
  const auto add = [&](const std::string& group, const std::string& kind, const Tally& tally) {
    table.rows.push_back({group, kind, with_commas(tally.flows), percent(tally.alert_rate()),
                          percent(static_cast<double>(tally.named) / tally.flows)});
  };
  for (const bool seen : {true, false}) {
    if (const Tally total = evaluation.total(seen); total.flows > 0) add(total.name, "all", total);
    for (const Tally& kind : evaluation.attacks) {
      if (kind.seen == seen) add("", kind.name, kind);
    }
  }
  return table;
}

Json to_json(const Evaluation& evaluation) {
  Json json = {{"rows", evaluation.rows()},
               {"accuracy", evaluation.accuracy()},
               {"detection_rate", or_null(evaluation.total().alert_rate())},
               {"false_alarm_rate", or_null(evaluation.benign.alert_rate())},
               {"auc", or_null(evaluation.auc)},
               {"threshold", evaluation.threshold.score},
               {"benign_rows", evaluation.benign.flows},
               {"seen", tally_json(evaluation.total(true))},
               {"unseen", tally_json(evaluation.total(false))},
               {"attacks", Json::object()}};
  for (const Tally& kind : evaluation.attacks) {
    (json["attacks"][kind.name] = tally_json(kind))["seen"] = kind.seen;
  }
  return json;
}

std::string report_html(const Evaluation& evaluation) {
  std::string body = to_html(figures_of(evaluation)) +
                     report::paragraph("Threshold: " + threshold_text(evaluation.threshold) + ".");
  if (!evaluation.roc.empty()) {
    const std::vector<report::Series> series = roc_series(evaluation);
    const report::Plot plots[] = {
        {"All thresholds", "false alarms, %", "detected, %", false, false, series},
        {"The same on a logarithmic scale", "false alarms, %", "detected, %", true, false, series}};
    body += report::heading("ROC curve") + legend_html(series) + plot_grid(plots);
  }
  if (!evaluation.attacks.empty()) {
    body += report::heading("Detection by kind of attack") +
            report::paragraph("The right name for a kind that training never saw is \"unknown\".") +
            to_html(kinds_of(evaluation));
  }
  return report::page("Intrusion detection", body);
}

std::string summary_of(const AlertTotals& totals) {
  std::string text = counted(totals.read.flows, "flow") + ", " + counted(totals.alerts, "alert");
  if (totals.repeats > 0) text += fmt::format(" ({} grouped)", with_commas(totals.repeats));
  if (totals.allowed > 0) text += fmt::format(", {} allowed", with_commas(totals.allowed));
  if (totals.read.other_events > 0) text += ", " + counted(totals.read.other_events, "other event");
  return text + ", " + counted(totals.read.malformed, "malformed line") + " skipped";
}

std::string summary_of(const IncidentList& list) {
  std::string text = counted(list.found, "incident");
  if (list.worst.size() < list.found)
    text += fmt::format(" ({} listed)", with_commas(list.worst.size()));
  return text + " from " + summary_of(list.totals);
}

}  // namespace schuss::detect
