#include "schuss/study/results/crowding.h"

#include <algorithm>
#include <cmath>

#include "schuss/study/statistics.h"

namespace schuss::study {
namespace {

using report::Point;
using report::Series;

// Of one field, over the last points of the series.
Estimate ends_of(const report::Plot& plot, double Point::*field) {
  Estimate ends;
  for (const Series& series : plot.series) {
    if (!series.points.empty()) ends.add(series.points.back().*field);
  }
  return ends;
}

std::vector<Point> stretch_means(std::span<const Point> points, bool logarithmic) {
  constexpr double kStretches = 16;
  const auto place = [&](const Point& point) { return logarithmic ? std::log(point.x) : point.x; };
  const double length = (place(points.back()) - place(points.front())) / kStretches;
  std::vector<Point> means;
  for (auto next = points.begin(); next != points.end();) {
    Estimate x;
    Estimate y;
    for (const double end = place(*next) + length; next != points.end() && place(*next) <= end;
         ++next) {
      x.add(next->x);
      y.add(next->y);
    }
    means.push_back({x.mean(), y.mean()});
  }
  return means;
}

}  // namespace

std::optional<std::size_t> style_of(const Design& design, const Choices& choices) {
  if (design.variations.size() != 2) return std::nullopt;
  const auto values = [&](std::size_t i) -> auto& { return design.variations[i].values; };
  const auto place = [&](std::size_t i) -> std::size_t {
    return std::ranges::find(values(i), choices[i].second) - values(i).begin();
  };
  const std::size_t coloured = values(0).size() > values(1).size() ? 0 : 1;
  if (values(coloured).size() > Series::kColours || values(1 - coloured).size() > Series::kDashes)
    return std::nullopt;
  return place(coloured) + Series::kColours * place(1 - coloured);
}

void zoom_on_the_ends(report::Plot& plot) {
  constexpr double kShareOfTravel = 0.15;
  const Estimate ends = ends_of(plot, &Point::y);
  double room = ends.most() - ends.least();
  for (const Series& series : plot.series) {
    if (series.points.empty()) continue;
    room =
        std::max(room, kShareOfTravel * std::abs(series.points.front().y - series.points.back().y));
  }
  const auto is_near = [&](const Point& point) {
    return point.y >= ends.least() - room && point.y <= ends.most() + room;
  };
  for (Series& series : plot.series)
    series.points.erase(series.points.begin(), std::ranges::find_if(series.points, is_near));
}

void thin_out(report::Plot& plot) {
  const Estimate lengths = ends_of(plot, &Point::x);
  plot.log_x |= lengths.most() > 4 * lengths.least();
  for (Series& series : plot.series) {
    std::erase_if(series.points, [&](const Point& point) {
      return !std::isfinite(point.x + point.y) || (plot.log_x && point.x <= 0);
    });
    if (!series.points.empty()) series.points = stretch_means(series.points, plot.log_x);
  }
}

}  // namespace schuss::study
