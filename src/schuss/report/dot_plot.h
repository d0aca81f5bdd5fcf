// Named values along one axis, a line for each, so that no legend is needed.
#pragma once

#include <string>
#include <vector>

namespace schuss::report {

struct DotPlot {
  struct Entry {
    std::string name;
    double value;
    double low = value;  ///< A bar from `low` to `high` shows a spread.
    double high = value;
    bool stands_out = false;
  };

  std::string title;
  std::string axis_label;
  std::vector<Entry> entries;  ///< From the top. Their values are finite.
};

/// A picture with its title, to stand alone or to go into a page.
std::string to_svg(const DotPlot& plot, bool in_page = false);

}  // namespace schuss::report
