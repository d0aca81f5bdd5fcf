#include "schuss/report/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "schuss/base/text.h"
#include "schuss/report/axis.h"
#include "schuss/report/html.h"
#include "schuss/report/table.h"

namespace schuss::report {
namespace {

// Text of 13 units stays readable when these 400 are scaled to a phone's width.
constexpr double kWidth = 400;
constexpr double kHeight = 280;
constexpr double kLeft = 62;
constexpr double kRight = kWidth - 14;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 42;
constexpr const char* kFont =
    "font-family=\"system-ui,sans-serif\" font-size=\"13\" fill=\"#444c56\"";

// Okabe and Ito's colours, which people with colour blindness can tell apart, without their yellow.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#222222", "#8a6d3b"};
constexpr std::array kDashes = {"none", "6 3", "1.5 2.5", "8 2 2 2"};
static_assert(kColours.size() == Series::kColours && kDashes.size() == Series::kDashes);

const char* colour_of(const Series& series) { return kColours[series.style % kColours.size()]; }

std::string stroke_of(const Series& series) {
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="1.6" stroke-dasharray="{}")",
                     colour_of(series), kDashes[series.style / kColours.size() % kDashes.size()]);
}

// A short stretch of the series, for a legend.
std::string swatch(const Series& series, double x, double y) {
  if (series.dots_only) {
    return fmt::format(R"(<circle cx="{}" cy="{}" r="3" fill="{}"/>)", x + 12, y,
                       colour_of(series));
  }
  return fmt::format(R"(<path d="M{} {}h24m-24 1.4h24" {}/>)", x, y - 0.7, stroke_of(series));
}

std::vector<Series> showable_series(const Plot& plot) {
  std::vector<Series> all = plot.series;
  for (Series& series : all) {
    std::erase_if(series.points, [&](const Point& p) {
      return !std::isfinite(p.x + p.y + p.low + p.high) || (plot.log_x && p.x <= 0) ||
             (plot.log_y && p.y <= 0);
    });
  }
  return all;
}

Axis axis_for(std::span<const Series> all, std::initializer_list<double Point::*> fields,
              bool logarithmic, bool from_zero) {
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  for (const Series& series : all) {
    for (const Point& point : series.points) {
      for (const auto field : fields) {
        if (!logarithmic || point.*field > 0) least = std::min(least, point.*field);
        most = std::max(most, point.*field);
      }
    }
  }
  if (least > most) return {0, 1, false};
  return {from_zero ? std::min(least, 0.0) : least, most, logarithmic};
}

// Points closer together than a line's width become their mean.
std::vector<Point> merged_points(const Series& series, const Axis& across) {
  std::vector<Point> merged;
  for (auto first = series.points.begin(); first != series.points.end();) {
    const double limit = across.position(first->x) + 1.6 / (kRight - kLeft);
    const auto end = std::find_if(first, series.points.end(),
                                  [&](const Point& p) { return across.position(p.x) > limit; });
    const auto count = static_cast<double>(end - first);
    Point mean = {0, 0};
    for (; first != end; ++first) {
      mean = {mean.x + first->x / count, mean.y + first->y / count, mean.low + first->low / count,
              mean.high + first->high / count};
    }
    merged.push_back(mean);
  }
  return merged;
}

// In a crowd, dots and bands would hide the lines.
std::string draw_series(const Series& series, const Axis& across, const Axis& up, bool in_crowd) {
  const auto height = [&](double value) { return std::lerp(kBottom, kTop, up.position(value)); };
  std::vector<Point> points;
  for (const Point& p : series.points) {
    points.push_back({std::lerp(kLeft, kRight, across.position(p.x)), height(p.y), height(p.low),
                      height(p.high)});
  }
  std::string line;
  std::string band;
  std::string dots;
  for (const Point& p : points) {
    line += fmt::format("{:.1f},{:.1f} ", p.x, p.y);
    band = fmt::format("{0:.0f},{1:.0f} {2}{0:.0f},{3:.0f} ", p.x, p.low, band, p.high);
    if (series.line_only || (points.size() > (in_crowd ? 1 : 15) && !series.dots_only)) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}"/>)", p.x, p.y,
                        colour_of(series));
  }
  std::string svg = fmt::format("<g><title>{}</title>", escape(series.name));
  if (series.dots_only) return svg + dots + "</g>\n";
  if (!in_crowd && std::any_of(points.begin(), points.end(),
                               [](const Point& p) { return p.low - p.high > 1; })) {
    svg +=
        fmt::format(R"(<polygon points="{}" fill="{}" opacity=".18"/>)", band, colour_of(series));
  }
  return svg + fmt::format("<polyline points=\"{}\" {} stroke-linejoin=\"round\"/>{}</g>\n", line,
                           stroke_of(series), dots);
}

std::string draw_axes(const Plot& plot, const Axis& across, const Axis& up) {
  std::string grid;
  std::string labels;
  const auto label = [&](double x, double y, const char* anchor, std::string_view text) {
    labels += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)", x, y, anchor,
                          escape(text));
  };
  for (const Axis::Tick& tick : across.ticks()) {
    const double x = std::lerp(kLeft, kRight, across.position(tick.value));
    grid += fmt::format("M{:.1f} {}V{}", x, kTop, kBottom);
    label(x, kBottom + 17, "middle", tick.label);
  }
  for (const Axis::Tick& tick : up.ticks()) {
    const double y = std::lerp(kBottom, kTop, up.position(tick.value));
    grid += fmt::format("M{} {:.1f}H{}", kLeft, y, kRight);
    label(kLeft - 5, y + 4, "end", tick.label);
  }
  label((kLeft + kRight) / 2, kHeight - 6, "middle", plot.x_label);
  labels += "<g transform=\"rotate(-90)\">";
  label(-(kTop + kBottom) / 2, 12, "middle", plot.y_label);
  return fmt::format(
      "<path d=\"{}\" stroke=\"#e8eaed\"/><path d=\"M{} {}V{}H{}\" fill=\"none\" "
      "stroke=\"#8c959f\"/>{}</g>\n",
      grid, kLeft, kTop, kBottom, kRight, labels);
}

std::string draw_plot(const Plot& plot) {
  constexpr std::size_t kMostWithDots = 5;
  std::vector<Series> all = showable_series(plot);
  const Axis across = axis_for(all, {&Point::x}, plot.log_x, plot.x_from_zero && !plot.log_x);
  for (Series& series : all) {
    if (!series.dots_only && !series.line_only) series.points = merged_points(series, across);
  }
  const Axis up = axis_for(all, {&Point::y, &Point::low, &Point::high}, plot.log_y, false);
  std::string svg = draw_axes(plot, across, up);
  for (const Series& series : all)
    svg += draw_series(series, across, up, all.size() > kMostWithDots);
  return svg;
}

std::string draw_bars(const BarChart& chart, double height) {
  constexpr std::size_t kLongestName = 24;
  constexpr double kCharacter = 7.6;
  const double bottom = height - (kHeight - kBottom);
  std::size_t longest = 0;
  double least = 0;
  double most = 0;
  for (const auto& [name, value] : chart.bars) {
    longest = std::max(longest, character_count(abridged(name, kLongestName)));
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const double left = 16 + kCharacter * static_cast<double>(longest);
  const Axis across(least, most, false);
  const auto place = [&](double value) { return std::lerp(left, kRight, across.position(value)); };
  std::string svg = fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="middle">{}</text>)",
                                (left + kRight) / 2, height - 6, escape(chart.value_label));
  double free_from = 0;  // Long names leave less room, so some ticks may go without a label.
  for (const auto& [value, label] : across.ticks()) {
    svg += fmt::format(R"(<path d="M{:.1f} {}V{:.0f}" stroke="#e8eaed"/>)", place(value), kTop,
                       bottom);
    const double half = kCharacter * static_cast<double>(character_count(label) + 1) / 2;
    if (place(value) - half < free_from) continue;
    free_from = place(value) + half;
    svg += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="middle">{}</text>)",
                       place(value), bottom + 17, escape(label));
  }
  const double step = (bottom - kTop) / static_cast<double>(chart.bars.size());
  const double thickness = std::min(0.7 * step, 26.0);
  double y = kTop - step / 2;
  for (const auto& [name, value] : chart.bars) {
    y += step;
    if (!std::isfinite(value)) continue;
    svg += fmt::format(
        "<g><title>{}: {:.4g}</title><text x=\"{:.0f}\" y=\"{:.0f}\" text-anchor=\"end\">{}</text>"
        "<path d=\"M{:.1f} {:.1f}H{:.1f}\" stroke=\"{}\" stroke-width=\"{:.0f}\"/></g>\n",
        escape(name), value, left - 6, y + 4, escape(abridged(name, kLongestName)), place(0), y,
        place(value), kColours[value < 0 ? 1 : 0], thickness);
  }
  return svg +
         fmt::format(R"(<path d="M{:.1f} {}V{:.0f}" stroke="#8c959f"/>)", place(0), kTop, bottom);
}

std::string figure(std::string_view title, double height, std::string_view drawing) {
  return fmt::format(
      "<figure><figcaption>{0}</figcaption><svg viewBox=\"0 0 {1} {2}\" role=\"img\" "
      "aria-label=\"{0}\" {3}>\n{4}</svg></figure>\n",
      escape(title), kWidth, height, kFont, drawing);
}

}  // namespace

std::string to_html(const Plot& plot) { return figure(plot.title, kHeight, draw_plot(plot)); }

std::string to_html(const BarChart& chart) {
  constexpr double kLeastStep = 18;
  const double height = std::max(
      kHeight, kHeight - kBottom + kTop + kLeastStep * static_cast<double>(chart.bars.size()));
  return figure(chart.title, height, draw_bars(chart, height));
}

std::string legend_html(std::span<const Series> series) {
  std::string html =
      series.size() > kColours.size() ? "<ul class=\"legend long\">\n" : "<ul class=legend>\n";
  for (const Series& entry : series) {
    if (entry.name.empty()) continue;
    html += fmt::format("<li><svg width=\"26\" height=\"8\">{}</svg>{}\n", swatch(entry, 0, 4),
                        escape(entry.name));
  }
  return html + "</ul>\n";
}

std::string plot_grid(std::span<const Plot> plots, bool small) {
  std::string figures;
  for (const Plot& plot : plots) figures += to_html(plot);
  return figure_grid(figures, small);
}

std::string figure_grid(std::string_view figures, bool small) {
  return fmt::format("<div class={}>\n{}</div>\n", small ? "\"plots small\"" : "plots", figures);
}

std::string to_svg(const Plot& plot) {
  constexpr double kLine = 20;
  std::string legend;
  std::size_t longest = 0;
  double y = kTop;
  for (const Series& series : plot.series) {
    if (series.name.empty()) continue;
    y += kLine;
    legend += fmt::format("{}<text x=\"{}\" y=\"{}\">{}</text>\n", swatch(series, kWidth, y - 4),
                          kWidth + 30, y, escape(series.name));
    longest = std::max(longest, character_count(series.name));
  }
  const double width = kWidth + (longest > 0 ? 40 + 7.4 * static_cast<double>(longest) : 4);
  return titled_svg(plot.title, width, std::max(kHeight, y + kLine), draw_plot(plot) + legend);
}

std::string titled_svg(const std::string& title, double width, double height,
                       const std::string& body, bool in_page) {
  constexpr double kTitle = 26;
  return fmt::format(
      "<svg {} viewBox=\"0 0 {:.0f} {:.0f}\" width=\"{:.0f}\" {}>\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
      "<text x=\"{}\" y=\"18\" font-weight=\"600\" font-size=\"14\">{}</text>\n"
      "<g transform=\"translate(2 {})\">\n{}</g></svg>\n",
      in_page ? R"(style="max-width:100%;display:block;margin:1em 0")"
              : R"(xmlns="http://www.w3.org/2000/svg")",
      width, kTitle + height, 1.25 * width, kFont, in_page ? 0 : kLeft, escape(title), kTitle,
      body);
}

}  // namespace schuss::report
