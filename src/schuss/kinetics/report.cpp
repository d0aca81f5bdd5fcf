#include "schuss/kinetics/report.h"

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/bands.h"
#include "schuss/pipeline/explain/column_cells.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"
#include "schuss/report/table.h"

namespace schuss::report {
namespace {

constexpr std::size_t kTrajectoriesShown = 4;

std::string interval_text(double low, double high) {
  const int digits = high - low < 0.02 * std::abs(high) ? 5 : high >= 1000 ? 4 : 3;
  return fmt::format("{:.{}g} to {:.{}g}", low, digits, high, digits);
}

Table rate_table(const kinetics::Fit& fit) {
  Table table = {
      {{"parameter", "estimate", "standard error", "95% interval", "Monte Carlo error"}}};
  for (const std::vector<kinetics::FittedRate>* group : {&fit.rates, &fit.derived}) {
    for (const auto& [name, value, error, noise, low, high, is_at_one] : *group) {
      auto& row = table.rows.emplace_back(std::vector{name, fmt::format("{:.4g}", value)});
      if (std::isinf(error) || is_at_one) {
        row.insert(row.end(), {is_at_one ? "at its limit" : "undetermined", "", ""});
        continue;
      }
      row.insert(row.end(), {fmt::format("{:.3g}", error),
                             low >= 0 && high > 1e6 * low ? "very wide" : interval_text(low, high),
                             group == &fit.rates ? percent(noise / value) : ""});
    }
  }
  return table;
}

std::string likelihood_text(const kinetics::Fit& fit) {
  return fmt::format("Log-likelihood {:.2f} ({}), AIC {:.1f}.", fit.log_likelihood,
                     fit.log_likelihood_error > 0
                         ? fmt::format("Monte Carlo error {:.2f}", fit.log_likelihood_error)
                         : "exact",
                     fit.aic());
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

Series observed_series(const kinetics::Network& network, const kinetics::Trajectory& trajectory,
                       const std::string& name) {
  const std::size_t s = std::ranges::find(network.names, name) - network.names.begin();
  const std::size_t v =
      std::ranges::find(network.views, name, &kinetics::View::name) - network.views.begin();
  Series series = {.name = "observed", .style = 1, .dots_only = true};
  for (const kinetics::Observation& seen : trajectory.observations) {
    const double value = v < seen.views.size()    ? seen.views[v]
                         : s < seen.counts.size() ? seen.counts[s]
                                                  : NAN;
    if (kinetics::is_seen(value)) series.points.push_back({seen.time, value});
  }
  return series;
}

std::string band_plots(const kinetics::Fit& fit, const kinetics::Trajectory& trajectory,
                       const kinetics::Bands& bands, const std::string& time_label,
                       bool observed_only) {
  const double end = trajectory.observations.back().time;
  std::vector<Plot> plots;
  int observed = 0;  // These come first.
  for (const kinetics::Bands::Column& column : bands.columns) {
    Series past = {.name = "median and 95% band", .line_only = true};
    Series future = {.name = "forecast", .style = 2, .line_only = true};
    for (std::size_t k = 0; k < bands.times.size(); ++k) {
      const auto [low, median, high] = column.rows[k];
      if (bands.times[k] <= end) past.points.push_back({bands.times[k], median, low, high});
      if (bands.times[k] >= end) future.points.push_back({bands.times[k], median, low, high});
    }
    const Series seen = observed_series(fit.network, trajectory, column.name);
    if (observed_only && seen.points.empty()) continue;
    Plot plot = {.title = column.name + (seen.points.empty() ? " (not observed)" : ""),
                 .x_label = time_label,
                 .series = {past, seen},
                 .x_from_zero = false};
    if (future.points.size() > 1) plot.series.push_back(future);
    plots.insert(seen.points.empty() ? plots.end() : plots.begin() + observed++, std::move(plot));
  }
  return plots.empty() ? "" : legend_html(plots[0].series) + plot_grid(plots, plots.size() > 2);
}

}  // namespace

std::string kinetics_text(const kinetics::Fit& fit) {
  std::string text = fit.rates.empty() ? "" : to_plain_text(rate_table(fit)) + "\n";
  if (!std::isnan(fit.log_likelihood)) text += likelihood_text(fit) + "\n";
  for (const std::string& finding : fit.findings) text += printable(finding) + "\n";
  return text;
}

std::string kinetics_page(const kinetics::Fit& fit, const kinetics::Observations& data,
                          std::optional<double> forecast, ThreadPool& pool) {
  std::string body = fit.rates.empty() ? "" : to_html(rate_table(fit));
  if (!std::isnan(fit.log_likelihood)) body += paragraph(likelihood_text(fit));
  for (const std::string& finding : fit.findings) body += paragraph(finding);
  const std::string time_label = data.origin ? "days from " + date_text(*data.origin) : "time";
  const std::size_t count = data.trajectories.size();
  for (std::size_t i = 0; i < std::min(count, kTrajectoriesShown); ++i) {
    const kinetics::Trajectory& trajectory = data.trajectories[i];
    const std::string which =
        count == 1 ? "" : fmt::format("Trajectory {} ({} of {}). ", trajectory.name, i + 1, count);
    body += heading(which + "The data and the fitted network") +
            paragraph("Runs at the fitted values, which know only the starting counts.") +
            band_plots(fit, trajectory, simulated_bands(fit, trajectory, pool), time_label, true);
    body += heading(which + "Hidden counts and forecast") +
            paragraph("Paths that follow the data, with the uncertainty of the parameters.") +
            band_plots(fit, trajectory, smoothed_bands(fit, trajectory, forecast, pool), time_label,
                       false);
  }
  if (!fit.starts.empty()) {
    body += heading("Starts") +
            paragraph("Where each rough search ended, with its log-likelihood less the result's.") +
            to_html(start_table(fit)) + trace_plots(fit);
  }
  return page(fmt::format("{}, fitted to {}", fit.network.source, data.source), body);
}

}  // namespace schuss::report
