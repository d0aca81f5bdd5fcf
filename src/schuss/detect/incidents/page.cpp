// The report of incidents.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/detect/alerts/ecs.h"
#include "schuss/detect/incidents/incidents.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"
#include "schuss/report/table.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostDrawn = 50;

// To the second, as in 2024-04-21 07:25:00.
std::string moment_text(double time) { return utc_text(time).substr(0, 19).replace(10, 1, " "); }

std::string span_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * kSecondsInHour) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 2 * kSecondsInDay ? fmt::format("{:.1f} h", seconds / kSecondsInHour)
                                     : fmt::format("{:.1f} days", seconds / kSecondsInDay);
}

const char* colour_of(const Incident& incident) {
  // Those of kBehaviourNames, and then one for learnt attacks.
  constexpr std::array kColours = {"#6e7781", "#0072b2", "#009e73",
                                   "#cc79a7", "#d55e00", "#e69f00"};
  return kColours[std::ranges::find(kBehaviourNames, incident.kind()) - kBehaviourNames.begin()];
}

// All alerts as bars, and below them a row for each incident, with a mark wherever it was active.
class Timeline {
 public:
  explicit Timeline(const IncidentList& list)
      : list_(list),
        rows_(std::min(list.worst.size(), kMostDrawn)),
        start_(list.alerts.counts().begin()->first),
        span_(list.alerts.counts().rbegin()->first + list.alerts.interval() - start_) {}

  std::string svg() && {
    draw_axis();
    draw_alerts();
    for (std::size_t row = 0; row < rows_; ++row) draw_incident(row);
    return report::titled_svg("Timeline, in UTC", kLeft + kWidth + 40, top_of(rows_) + 8, svg_,
                              true);
  }

 private:
  static constexpr double kLeft = 420;
  static constexpr double kWidth = 560;
  static constexpr double kAxisHeight = 34;
  static constexpr double kBarsHeight = 50;
  static constexpr double kRowHeight = 18;

  double x_of(double time) const { return kLeft + kWidth * (time - start_) / span_; }
  static double top_of(std::size_t row) {
    return kAxisHeight + kBarsHeight + 8 + kRowHeight * static_cast<double>(row);
  }

  void label(double x, double y, const char* anchor, std::string_view text) {
    svg_ += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)", x, y, anchor,
                        report::escape(text));
  }

  void box(double from, double to, double top, double height, const char* colour) {
    svg_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)",
                        x_of(from), top, std::max(x_of(to) - x_of(from), 2.0), height, colour);
  }

  void draw_axis() {
    constexpr double kMostTicks = 8;
    constexpr std::array<double, 12> kSteps = {1,
                                               5,
                                               15,
                                               60,
                                               300,
                                               900,
                                               1800,
                                               kSecondsInHour,
                                               3 * kSecondsInHour,
                                               6 * kSecondsInHour,
                                               12 * kSecondsInHour,
                                               kSecondsInDay};
    const auto* const fitting = std::ranges::lower_bound(kSteps, span_ / kMostTicks);
    const double step = fitting != kSteps.end()
                            ? *fitting
                            : std::ceil(span_ / kMostTicks / kSecondsInDay) * kSecondsInDay;
    std::string last_date;
    for (int tick = 0; tick <= kMostTicks; ++tick) {
      const double time = (std::ceil(start_ / step) + tick) * step;
      if (time > start_ + span_) break;
      const std::string text = moment_text(time);
      const std::string date = text.substr(0, 10);
      if (std::exchange(last_date, date) != date) label(x_of(time), 12, "middle", date);
      label(x_of(time), 28, "middle", text.substr(11, step < 60 ? 8 : 5));
      svg_ += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#e1e4e8"/>)", x_of(time), kAxisHeight,
                          top_of(rows_));
    }
  }

  // Heights go by the square root, or else one flood would flatten the rest.
  void draw_alerts() {
    const Activity& alerts = list_.alerts;
    std::uint64_t most = 0;
    for (const auto& [time, count] : alerts.counts()) most = std::max(most, count);
    for (const auto& [time, count] : alerts.counts()) {
      const double height = kBarsHeight * std::sqrt(static_cast<double>(count) / most);
      box(time, time + alerts.interval(), kAxisHeight + kBarsHeight - height, height, "#afb8c1");
    }
    label(0, kAxisHeight + kBarsHeight - 4, "start",
          fmt::format("All alerts: up to {} in {}, on a square-root scale", with_commas(most),
                      span_text(alerts.interval())));
  }

  void draw_incident(std::size_t row) {
    const Incident& incident = list_.worst[row];
    const double top = top_of(row);
    svg_ += fmt::format(R"(<a href="#i{}">)", row + 1);
    label(16, top + 13, "end", std::to_string(row + 1));
    label(24, top + 13, "start", report::abridged(incident.summary(), 62));
    svg_ += fmt::format(R"(<path d="M{} {}h{}" stroke="#f0f2f4"/>)", kLeft, top + 9, kWidth);
    box(incident.first(), incident.last(), top + 8.5, 1, colour_of(incident));
    const Activity& activity = incident.activity();
    for (const auto& [time, count] : activity.counts()) {
      box(std::max(time, incident.first()), std::min(time + activity.interval(), incident.last()),
          top + 3, kRowHeight - 6, colour_of(incident));
    }
    svg_ += "</a>\n";
  }

  const IncidentList& list_;
  std::size_t rows_;
  double start_;
  double span_;
  std::string svg_;
};

std::string cell_of(const Json& json, const char* key) {
  if (!json.contains(key)) return "";
  return json[key].is_string() ? json[key].get<std::string>() : to_text(json[key]);
}

std::string details_html(const Incident& incident, std::size_t rank) {
  const Json json = incident.to_json();
  report::Table samples = {
      {{"sample flow", "where", "id", "source", "destination", "port", "score", "main reason"}}, 8};
  for (const Json& flow : json["samples"]) {
    const std::string file = flow.contains("file") ? cell_of(flow, "file") + ", " : "";
    samples.rows.push_back(
        {moment_text(flow["time"]), file + "line " + cell_of(flow, "line"), cell_of(flow, "id"),
         cell_of(flow, "source"), cell_of(flow, "destination"), cell_of(flow, "destination_port"),
         cell_of(flow, "score"), reasons_text(Json::array({flow["reasons"][0]}))});
  }
  const std::string when =
      fmt::format("{} to {} ({})", moment_text(incident.first()), moment_text(incident.last()),
                  span_text(incident.last() - incident.first()));
  return fmt::format("<section id=i{}>{}{}{}</section>\n", rank,
                     report::heading(fmt::format("{}. {}", rank, incident.summary())),
                     report::definitions({{"score", cell_of(json, "score")},
                                          {"flows", fmt::format("{}, of which {} raised an alert",
                                                                with_commas(incident.flows()),
                                                                with_commas(json["alerts"]))},
                                          {"when", when},
                                          {"reasons", reasons_text(json["reasons"])}}),
                     to_html(samples));
}

}  // namespace

std::string report_html(const IncidentList& list) {
  std::string found = fmt::format("{} whose alerts add up to a score of {:g} or more",
                                  with_commas(list.found), list.min_score);
  if (list.worst.size() < list.found) {
    found += fmt::format(", of which the worst {} are here", with_commas(list.worst.size()));
  }
  std::string alerts = with_commas(list.totals.alerts);
  if (list.totals.allowed > 0) alerts += ", and " + with_commas(list.totals.allowed) + " allowed";
  std::string body = report::definitions({{"log", list.source},
                                          {"flows", with_commas(list.totals.read.flows)},
                                          {"alerts", alerts},
                                          {"incidents", found}},
                                         true);
  if (list.totals.alerts > 0) body += Timeline(list).svg();
  for (std::size_t i = 0; i < list.worst.size(); ++i) body += details_html(list.worst[i], i + 1);
  return report::page("Incidents", body);
}

}  // namespace schuss::detect
