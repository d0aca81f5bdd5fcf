#include "schuss/kinetics/report.h"

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/simulate/simulate.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"
#include "schuss/report/table.h"

namespace schuss::report {
namespace {

constexpr std::size_t kBandRuns = 200;
constexpr std::size_t kBandSteps = 100;
constexpr std::size_t kTrajectoriesShown = 4;

Table rate_table(const kinetics::Fit& fit) {
  Table table = {
      {{"parameter", "estimate", "standard error", "95% interval", "Monte Carlo error"}}};
  for (const auto& [name, value, error, noise] : fit.rates) {
    auto& row = table.rows.emplace_back(std::vector{name, fmt::format("{:.4g}", value)});
    if (std::isinf(error)) {
      row.insert(row.end(), {"undetermined", "", ""});
      continue;
    }
    const double factor = std::exp(1.96 * error / value);
    row.insert(row.end(),
               {fmt::format("{:.3g}", error),
                factor > 1000 ? "very wide"
                              : fmt::format("{:.3g} to {:.3g}", value / factor, value * factor),
                percent(noise / value)});
  }
  return table;
}

Table start_table(const kinetics::Fit& fit) {
  constexpr const char* kVerdicts[] = {"agrees", "as likely", "less likely", "more likely"};
  Table table = {{{"start", "verdict", "log-likelihood"}}, 2};
  for (const kinetics::FittedRate& rate : fit.rates) table.rows[0].push_back(rate.name);
  for (const kinetics::Start& start : fit.starts) {
    table.rows.push_back({std::to_string(table.rows.size()),
                          kVerdicts[static_cast<int>(start.verdict)],
                          fmt::format("{:+.2f}", -start.shortfall)});
    for (const double rate : start.rates) table.rows.back().push_back(fmt::format("{:.4g}", rate));
  }
  return table;
}

std::string trace_plots(const kinetics::Fit& fit) {
  std::vector<Plot> plots;
  for (std::size_t i = 0; i < fit.rates.size(); ++i) {
    Plot& plot = plots.emplace_back(Plot{fit.rates[i].name, "update", "", false, true});
    for (std::size_t k = 0; k < fit.starts.size(); ++k) {
      Series series = {fmt::format("start {}{}", k + 1, k == fit.best_start ? ", refined" : "")};
      series.style = k;
      for (const std::vector<double>& rates : fit.starts[k].trace) {
        series.points.push_back({static_cast<double>(series.points.size()), rates[i]});
      }
      plot.series.push_back(std::move(series));
    }
  }
  return legend_html(plots[0].series) + plot_grid(plots, true);
}

// Runs of the fitted network from where the trajectory starts. One that explodes is left empty.
std::vector<std::vector<double>> band_runs(const kinetics::Fit& fit,
                                           const kinetics::Trajectory& trajectory, double span,
                                           ThreadPool& pool) {
  kinetics::Network network = fit.network;
  std::ranges::copy(trajectory.start, network.values.begin());
  std::vector<std::vector<double>> runs(kBandRuns);
  pool.run(kBandRuns, [&](std::size_t run, int /*thread*/) {
    ThreadPool alone(1);
    try {
      simulate(network, {span, kBandSteps, 1, run, 20 * fit.firings + 100'000}, alone,
               [&](std::span<const double> all) { runs[run].assign(all.begin(), all.end()); });
    } catch (const Error&) {
      runs[run].clear();
    }
  });
  return runs;
}

std::string band_plots(const kinetics::Fit& fit, const kinetics::Trajectory& trajectory,
                       ThreadPool& pool) {
  const double first = trajectory.observations.front().time;
  const double span = trajectory.observations.back().time - first;
  std::vector<std::vector<double>> runs = band_runs(fit, trajectory, span, pool);
  std::string html;
  if (const std::size_t failed = std::erase(runs, std::vector<double>())) {
    html = paragraph(
        fmt::format("Runs left out, since they exploded or met a negative rate: {}.", failed));
  }
  const std::vector<kinetics::Output>& outputs = fit.network.outputs;
  std::vector<Plot> plots;
  std::vector<double> values(runs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Series band = {"simulated: median, and 5% to 95%"};
    for (std::size_t step = 0; step <= kBandSteps && !runs.empty(); ++step) {
      std::ranges::transform(runs, values.begin(),
                             [&](const auto& run) { return run[step * outputs.size() + i]; });
      if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) continue;
      std::ranges::sort(values);
      const std::size_t tail = values.size() / 20;
      band.points.push_back({first + span * static_cast<double>(step) / kBandSteps,
                             values[values.size() / 2], values[tail], values.rbegin()[tail]});
    }
    Series seen = {.name = "observed", .style = 1, .dots_only = true};
    const std::size_t s =
        std::ranges::find(fit.network.names, outputs[i].name) - fit.network.names.begin();
    for (const auto& [time, counts] : trajectory.observations) {
      if (s < counts.size() && kinetics::is_seen(counts[s]))
        seen.points.push_back({time, counts[s]});
    }
    plots.push_back({outputs[i].name + (seen.points.empty() ? " (not observed)" : ""),
                     "time",
                     "count",
                     false,
                     false,
                     {band, seen}});
  }
  return html + legend_html(plots[0].series) + plot_grid(plots, true);
}

}  // namespace

std::string kinetics_text(const kinetics::Fit& fit) {
  std::string text = to_plain_text(rate_table(fit)) + "\n";
  for (const std::string& finding : fit.findings) text += printable(finding) + "\n";
  return text;
}

std::string kinetics_page(const kinetics::Fit& fit, const kinetics::Observations& data,
                          ThreadPool& pool) {
  std::string body = to_html(rate_table(fit));
  for (const std::string& finding : fit.findings) body += paragraph(finding);
  const std::size_t count = data.trajectories.size();
  for (std::size_t i = 0; i < std::min(count, kTrajectoriesShown); ++i) {
    const kinetics::Trajectory& trajectory = data.trajectories[i];
    body += heading(count == 1
                        ? "The data and the fitted network"
                        : fmt::format("Trajectory {} ({} of {})", trajectory.name, i + 1, count));
    body +=
        paragraph(fmt::format("Bands are from {} runs that start at the first counts.", kBandRuns));
    body += band_plots(fit, trajectory, pool);
  }
  body += heading("Starts") +
          paragraph("Where each rough search ended, with its log-likelihood less the result's.") +
          to_html(start_table(fit)) + trace_plots(fit);
  return page(fmt::format("{}, fitted to {}", fit.network.source, data.source), body);
}

}  // namespace schuss::report
