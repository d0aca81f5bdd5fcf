#include "schuss/report/dot_plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/report/axis.h"
#include "schuss/report/html.h"
#include "schuss/report/plot.h"

namespace schuss::report {

std::string to_svg(const DotPlot& plot, bool in_page) {
  constexpr double kAxisLength = 380;
  constexpr double kEntryHeight = 22;
  constexpr double kAbove = 4;
  constexpr double kCharacterWidth = 7.4;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  std::size_t longest = 0;
  for (const DotPlot::Entry& entry : plot.entries) {
    least = std::min(least, entry.low);
    most = std::max(most, entry.high);
    longest = std::max(longest, character_count(entry.name));
  }
  const Axis axis = plot.entries.empty() ? Axis(0, 1, false) : Axis(least, most, false);
  const double left = 16 + kCharacterWidth * static_cast<double>(longest);
  const double bottom = kAbove + kEntryHeight * static_cast<double>(plot.entries.size());
  const auto x_of = [&](double value) { return left + kAxisLength * axis.position(value); };

  std::string svg;
  const auto label = [&](double x, double y, const char* anchor, std::string_view text) {
    svg += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       escape(text));
  };
  for (const Axis::Tick& tick : axis.ticks()) {
    svg += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#e8eaed"/>)", x_of(tick.value), kAbove,
                       bottom);
    label(x_of(tick.value), bottom + 17, "middle", tick.label);
  }
  label(left + kAxisLength / 2, bottom + 36, "middle", plot.axis_label);
  double y = kAbove + kEntryHeight / 2;
  for (const DotPlot::Entry& entry : plot.entries) {
    label(left - 10, y + 4, "end", entry.name);
    svg += fmt::format(
        R"(<path d="M{0:.0f} {1}h{2}" stroke="#e8eaed"/>)"
        R"(<path d="M{3:.1f} {1}H{4:.1f}" stroke="{6}" stroke-width="5" opacity=".35"/>)"
        R"(<circle cx="{5:.1f}" cy="{1}" r="4" fill="{6}"/>)"
        "\n",
        left, y, kAxisLength, x_of(entry.low), x_of(entry.high), x_of(entry.value),
        entry.stands_out ? "#d55e00" : "#0072b2");
    y += kEntryHeight;
  }
  return titled_svg(plot.title, left + kAxisLength + 26, bottom + 44, svg, in_page);
}

}  // namespace schuss::report
