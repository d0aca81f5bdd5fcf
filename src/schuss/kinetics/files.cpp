#include "schuss/kinetics/files.h"

#include <fmt/compile.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/io/file/input.h"
#include "schuss/io/read.h"
#include "schuss/io/table/csv_writer.h"
#include "schuss/io/text/text_sample.h"
#include "schuss/kinetics/bands.h"
#include "schuss/kinetics/network/sbml.h"
#include "schuss/kinetics/network/text_format.h"
#include "schuss/pipeline/explain/column_cells.h"

namespace schuss::kinetics {
namespace {

class CsvText {
 public:
  explicit CsvText(const std::function<void(std::string_view)>& write) : write_(write) {}

  void cell(std::string_view text) { fmt::format_to(out(), FMT_COMPILE("{},"), text); }

  void cell(double value) {
    if (value == std::floor(value) && std::abs(value) <= limits::kSpeciesCount) {
      fmt::format_to(out(), FMT_COMPILE("{},"), static_cast<std::int64_t>(value));
    } else {
      fmt::format_to(out(), FMT_COMPILE("{},"), value);
    }
  }

  void end_row() {
    text_[text_.size() - 1] = '\n';
    if (text_.size() > 1 << 16) flush();
  }

  void flush() {
    write_({text_.data(), text_.size()});
    text_.clear();
  }

 private:
  fmt::appender out() { return fmt::appender(text_); }

  const std::function<void(std::string_view)>& write_;
  fmt::memory_buffer text_;
};

void write_summary(const Network& network, const SimulateOptions& options, ThreadPool& pool,
                   CsvText& csv) {
  const std::vector<double> times = recording_times(network, options);
  const std::vector<std::string> columns = network.columns();
  Moments moments(times.size() * columns.size());
  simulate(network, options, pool, std::bind_front(&Moments::add, &moments));
  csv.cell("time");
  for (const std::string& name : columns) {
    for (const char* suffix : {"-mean", "-sd"}) csv.cell(csv_cell(name + suffix));
  }
  csv.end_row();
  std::size_t i = 0;
  for (const double time : times) {
    csv.cell(time);
    for (const std::size_t end = i + columns.size(); i < end; ++i) {
      csv.cell(moments.mean(i));
      csv.cell(moments.deviation(i));
    }
    csv.end_row();
  }
}

void write_runs(const Network& network, const SimulateOptions& options, ThreadPool& pool,
                CsvText& csv) {
  const std::vector<double> times = recording_times(network, options);
  csv.cell("time");
  const std::vector<std::string> columns = network.columns();
  for (const std::string& name : columns) csv.cell(csv_cell(name));
  if (options.runs > 1) csv.cell("run");
  csv.end_row();
  double run = 0;
  simulate(network, options, pool, [&](std::span<const double> values) {
    for (auto value = values.begin(); value != values.end(); ++run) {
      for (const double time : times) {
        csv.cell(time);
        for (std::size_t i = 0; i < columns.size(); ++i) csv.cell(*value++);
        if (options.runs > 1) csv.cell(run + 1);
        csv.end_row();
      }
    }
  });
}

Json by_name(const Fit& fit, const auto& value_of) {
  Json values = Json::object();
  for (std::size_t i = 0; i < fit.rates.size(); ++i) values[fit.rates[i].name] = value_of(i);
  return values;
}

}  // namespace

Network network_from_text(const std::string& source, const std::string& text) {
  if (text.size() > limits::kNetworkBytes) {
    throw Error("{} is past the limit of {} MiB for a network", source,
                limits::kNetworkBytes >> 20);
  }
  if (text.find('\0') != std::string::npos) {
    throw Error("{} is not UTF-8 text; a network is SBML or text in that encoding", source);
  }
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  const bool xml = first != std::string::npos && text[first] == '<';
  return xml ? parse_sbml(source, text.substr(first)) : parse_network(source, text);
}

Network read_network(const std::string& path) {
  Input input(path);
  decode_text(input, std::nullopt);
  std::string text;
  for (std::string block(1 << 16, 0); text.size() <= limits::kNetworkBytes;) {
    const std::size_t count = input.read(std::as_writable_bytes(std::span(block)));
    if (count == 0) break;
    text.append(block, 0, count);
  }
  return network_from_text(input.name(), text);
}

std::vector<std::string> plan_simulation(const Network& network, SimulateOptions& options) {
  constexpr std::size_t kShown = 10;
  std::vector<std::string> notices = rate_notices(network);
  const bool was_chosen = options.leap.has_value();
  options.leap = leap_tolerance(network, options);
  if (!was_chosen && *options.leap > 0) {
    notices.push_back(fmt::format(
        "exact runs would be slow, so they leap, changing large counts by about {:g}% at a time; "
        "--leap 0 keeps them exact",
        100 * *options.leap));
  }
  if (network.unstated.empty()) return notices;
  std::vector<std::string> names;
  for (const std::size_t s : network.unstated) {
    if (names.size() <= kShown) names.push_back(names.size() < kShown ? network.names[s] : "...");
  }
  notices.push_back(fmt::format("{} gives no starting count for {}, so it is 0", network.source,
                                printable(join(names, ", "))));
  return notices;
}

std::string fitted_text(const Fit& fit) {
  std::vector<NamedValue> values;
  for (const FittedRate& rate : fit.rates) {
    values.push_back({rate.name, *to_number(fmt::format("{:.7g}", rate.value))});
  }
  return fit.network.rewrite(values);
}

void check_network_name(const Network& network, const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  const bool other = network.is_sbml ? extension == ".txt" || extension == ".ant"
                                     : extension == ".xml" || extension == ".sbml";
  if (!other) return;
  throw UsageError("a network is written in the format that it came in, so {} should end in {}",
                   printable(path), network.is_sbml ? ".xml" : ".txt");
}

OptionGroup describe(ObservationOptions& options) {
  constexpr std::string_view kKept[] = {"ignore", "encoding", "separator",
                                        "quotes", "decimal",  "missing"};
  OptionGroup group = describe(options.table);
  std::erase_if(group.options, [&](const Option& option) {
    return std::ranges::count(kKept, option.name()) == 0;
  });
  group.options.emplace_back("trajectory", options.layout.trajectory, syntax::text("COLUMN"),
                             "The column that tells trajectories apart; by default one called run, "
                             "trajectory, replicate, experiment or id");
  group.options.emplace_back("start-time", options.layout.start_time, syntax::text("TIME"),
                             "When a network with noise has its starting counts; by default at "
                             "time 0 or, with dates, one row's interval before the first");
  return group;
}

Observations read_observations(const std::string& path, const Network& network,
                               const ObservationOptions& options, ThreadPool& pool) {
  ReadOptions reading = options.table;
  reading.format = "table";
  reading.header = "yes";
  reading.label = "none";
  reading.keep_totals = true;
  reading.has_categories = false;
  const Dataset data = read_dataset({&path, 1}, reading, pool);
  const Table* table = std::get_if<Table>(&data.features);
  if (table == nullptr) throw Error("{} is not a table of times and counts", data.source);
  Observations observations = observations_from(*table, data.source, network, options.layout);
  observations.notices.insert(observations.notices.begin(), data.notices.begin(),
                              data.notices.end());
  return observations;
}

void simulate_to_csv(const Network& network, const SimulateOptions& options, bool summary,
                     ThreadPool& pool, const std::function<void(std::string_view)>& write) {
  CsvText csv(write);
  summary ? write_summary(network, options, pool, csv) : write_runs(network, options, pool, csv);
  csv.flush();
}

std::string bands_csv(const Fit& fit, const Observations& data, std::optional<double> forecast,
                      ThreadPool& pool) {
  std::string text;
  const std::function<void(std::string_view)> append = [&](std::string_view part) { text += part; };
  CsvText csv(append);
  const bool has_runs = data.trajectories.size() > 1;
  for (const Trajectory& trajectory : data.trajectories) {
    const Bands bands = smoothed_bands(fit, trajectory, forecast, pool);
    if (&trajectory == data.trajectories.data()) {
      csv.cell("time");
      for (const Bands::Column& column : bands.columns) {
        for (const char* suffix : {"-low", "-median", "-high"})
          csv.cell(csv_cell(column.name + suffix));
      }
      if (data.origin) csv.cell("date");
      if (has_runs) csv.cell("run");
      csv.end_row();
    }
    for (std::size_t k = 0; k < bands.times.size(); ++k) {
      csv.cell(bands.times[k]);
      for (const Bands::Column& column : bands.columns) {
        for (const double x : {column.rows[k].low, column.rows[k].median, column.rows[k].high})
          csv.cell(x);
      }
      if (data.origin) csv.cell(date_text(*data.origin + kSecondsInDay * bands.times[k]));
      if (has_runs) csv.cell(csv_cell(trajectory.name));
      csv.end_row();
    }
  }
  csv.flush();
  return text;
}

Json to_json(const Fit& fit) {
  constexpr const char* kVerdicts[] = {"agrees", "as_likely", "less_likely", "more_likely"};
  const auto field = [&](double FittedRate::*member) {
    return by_name(fit, [&](std::size_t i) { return fit.rates[i].*member; });
  };
  const auto correlations_with = [&](std::size_t i) {
    return by_name(fit, [&](std::size_t j) { return fit.correlations[i * fit.rates.size() + j]; });
  };
  Json starts = Json::array();
  for (const Start& start : fit.starts) {
    starts.push_back({{"from", by_name(fit, [&](std::size_t i) { return start.trace[0][i]; })},
                      {"to", by_name(fit, [&](std::size_t i) { return start.rates[i]; })},
                      {"log_likelihood_shortfall", start.shortfall},
                      {"verdict", kVerdicts[static_cast<int>(start.verdict)]}});
  }
  Json derived = Json::object();
  for (const FittedRate& each : fit.derived) derived[each.name] = each.value;
  Json intervals = Json::object();
  for (const std::vector<FittedRate>* group : {&fit.rates, &fit.derived}) {
    for (const FittedRate& each : *group) intervals[each.name] = {each.low, each.high};
  }
  return {{"rates", field(&FittedRate::value)},
          {"standard_errors", field(&FittedRate::standard_error)},
          {"derived", derived},
          {"intervals", intervals},
          {"log_likelihood", fit.log_likelihood},
          {"log_likelihood_error", fit.log_likelihood_error},
          {"aic", fit.aic()},
          {"sampler", fit.particles > 0 ? "particle_filter" : "mcmc"},
          {"leaped_share", fit.leaped},
          {"monte_carlo_errors", field(&FittedRate::monte_carlo_error)},
          {"stop_reason", fit.converged ? "converged" : "effort"},
          {"undetermined", fit.undetermined},
          {"correlations", by_name(fit, correlations_with)},
          {"starts", starts},
          {"findings", fit.findings},
          {"fit_seconds", fit.seconds}};
}

}  // namespace schuss::kinetics
