// The plots of a study. Each has a name, which is that of its SVG file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/report/dot_plot.h"
#include "schuss/report/plot.h"
#include "schuss/study/results/verdict.h"

namespace schuss::study {

/// Plots that have the same series, and so can share a legend.
struct PlotGroup {
  std::vector<std::string> names;
  std::vector<report::Plot> plots;
};

/// The configurations and the baseline, best first in the figure that the verdict went by. There is
/// none unless two have it.
std::optional<report::DotPlot> ranking_plot(const Verdict& verdict,
                                            std::span<const Outcome> outcomes);

/// A series for each configuration, along its runs. The first is the training loss against examples
/// seen.
PlotGroup plots_along_runs(const Design& design, std::span<const Outcome> outcomes);

/// Results against the varied option that has the most numbers as values, with a series for each
/// combination of the others. It is empty if no option is numeric.
PlotGroup plots_across_configurations(const Design& design, std::span<const Outcome> outcomes);

}  // namespace schuss::study
