// Training curves as plot points. With several runs, a point is their mean and its band their
// range.
#pragma once

#include <span>
#include <vector>

#include "schuss/report/plot.h"
#include "schuss/train/history.h"

namespace schuss::report {

enum class Along { kExamples, kUpdates, kSeconds };
const char* label_of(Along along);

/// One run's points, by rising examples seen. Any figure may stand in the place of the loss.
using Trace = std::vector<HistoryPoint>;

/// At the moments of the trace that goes furthest. Each of the others counts where it reaches.
std::vector<Point> mean_curve(std::span<const Trace> traces, Along along);

/// Training losses fit to plot. Points of a few examples are pooled, and a run that diverged ends
/// before it blew up, as either would flatten the rest.
Trace steady_losses(Trace history, bool diverged);

}  // namespace schuss::report
