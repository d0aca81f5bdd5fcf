// Line plots and bar charts as SVG. A plot's size does not grow with its number of points.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::report {

struct Point {
  double x;
  double y;
  double low = y;  ///< A band from `low` to `high` shows a spread. The axis fits it in.
  double high = y;
};

struct Series {
  /// A style is a colour, plus kColours times a kind of dashes.
  static constexpr std::size_t kColours = 8;
  static constexpr std::size_t kDashes = 4;

  std::string name;           ///< If it is empty, legends leave the series out.
  std::vector<Point> points;  ///< By rising x. Those that the axes cannot show are left out.
  std::size_t style = 0;      ///< Picks the colour and the dashes.
  bool dots_only = false;     ///< For observations. A line has dots too, if its points are few.
  bool line_only = false;     ///< For an exact curve, whose points are neither marked nor merged.
};

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  bool log_x = false;
  bool log_y = false;
  std::vector<Series> series;
  bool x_from_zero = true;
};

/// Bars that run sideways from 0, one below the other.
struct BarChart {
  struct Bar {
    std::string name;
    double value;
  };

  std::string title;
  std::string value_label;
  std::vector<Bar> bars;
};

/// A captioned figure for a page, without a legend, since several plots can share one.
std::string to_html(const Plot& plot);
std::string to_html(const BarChart& chart);
std::string legend_html(std::span<const Series> series);
/// Figures side by side, or one above the other on a narrow screen.
std::string plot_grid(std::span<const Plot> plots, bool small = false);
/// The same for figures that are already HTML.
std::string figure_grid(std::string_view figures, bool small = false);

/// A picture that stands alone, with its title and legend.
std::string to_svg(const Plot& plot);

/// Puts the SVG elements of `body` on a white ground, under a title.
/// `height` is that of the body. The result stands alone, unless it is to go `in_page`.
std::string titled_svg(const std::string& title, double width, double height,
                       const std::string& body, bool in_page = false);

}  // namespace schuss::report
