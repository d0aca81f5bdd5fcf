#include "schuss/detect/options.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace schuss::detect {

Option false_alarm_option(std::optional<double>& rate) {
  Syntax<double> share = syntax::fraction();
  share.rule = "a number above 0 and below 1, such as 0.001";
  share.parse = [parse = share.parse](std::string_view text) {
    return parse(text) == 0.0 ? std::nullopt : parse(text);
  };
  return {"false-alarm-rate", rate, share,
          fmt::format("The share of benign flows that may raise an alert. Default: the model's, "
                      "and {} for a new one",
                      kUsualFalseAlarmRate)};
}

OptionGroup describe(DetectOptions& options) {
  const auto column = syntax::text("COLUMN");
  const auto columns = syntax::list("COLUMNS");
  return {
      "Detector",
      {{"benign-only", options.benign_only, syntax::flag(),
        "Learn only what benign flows are like: those labelled so, or all if there are no labels"},
       false_alarm_option(options.false_alarm_rate),
       {"seed", options.seed, syntax::integer(0), "Decides every random choice"},
       {"no-host-counts", options.no_host_counts, syntax::flag(),
        "Judge each flow alone, without counts of its hosts' recent flows"},
       {"time", options.time, column,
        "The column of each flow's start. Default: found by its name"},
       {"source", options.source, column, "The column of source hosts. Default: found by its name"},
       {"destination", options.destination, column,
        "The column of destination hosts. Default: found by its name"},
       {"port", options.port, column,
        "The column of destination ports. Default: found by its name"},
       {"ignore", options.ignore, columns, "Columns to leave out"},
       {"numeric", options.numeric, columns, "Columns to use as numbers"},
       {"categorical", options.categorical, columns, "Columns to use as categories"}}};
}

OptionGroup describe(FlowOptions& options, bool labels) {
  OptionGroup group = {"Reading"};
  if (labels) {
    group.options = {
        {"label", options.table.label, syntax::text("COLUMN"),
         "The column that tells attacks from benign flows, by name or number from 1, or none"},
        {"benign", options.benign, syntax::list("VALUES"),
         "The labels of benign flows, with * for any text. Default: benign, normal, 0 and false"},
        {"skip-malformed", options.skip_malformed, syntax::flag(),
         "Report a malformed line and go on, as score does"}};
  }
  group.options.emplace_back("id", options.table.id, syntax::text("COLUMN"),
                             "The column that identifies a flow in alerts");
  group.options.emplace_back(
      "date-order", options.date_order, syntax::choice({"day-first", "month-first"}),
      "How to read a date such as 01/02/2024. Default: as the log shows it, or as in training");
  constexpr std::array<std::string_view, 6> kOfTables = {"encoding", "separator", "header",
                                                         "quotes",   "decimal",   "missing"};
  for (const Option& option :
       schuss::describe(static_cast<FormatOptions&>(options.table)).options) {
    if (std::ranges::count(kOfTables, option.name()) > 0) group.options.push_back(option);
  }
  return group;
}

}  // namespace schuss::detect
