// Keeps a plot of many runs readable.
#pragma once

#include <optional>

#include "schuss/report/plot.h"
#include "schuss/study/design.h"

namespace schuss::study {

/// Up to this many, series can be told apart with their noise and their bands.
inline constexpr std::size_t kFewSeries = 5;

/// With two varied options, one gives the colour and the other the dashes, if there are enough.
std::optional<std::size_t> style_of(const Design& design, const Choices& choices);

/// Leaves out the start of each series, while it is far outside the range in which they all end.
void zoom_on_the_ends(report::Plot& plot);

/// Drops the bands, and averages each series over a few stretches. Series of very different lengths
/// get a logarithmic axis.
void thin_out(report::Plot& plot);

}  // namespace schuss::study
