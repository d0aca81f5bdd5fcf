// Training curves as plot points. With several runs, a point is their mean and its band their
// range.
#pragma once

#include <span>
#include <vector>

#include "schuss/api/train.h"
#include "schuss/report/plot.h"

namespace schuss::report {

enum class Along { kExamples, kUpdates, kSeconds };
const char* label_of(Along along);

std::vector<Point> loss_curve(std::span<const TrainResult> runs, Along along);

/// Of the figure with this key, in percent if it is a share.
std::vector<Point> held_out_curve(std::span<const TrainResult> runs,
                                  std::vector<EpochFigures> TrainResult::*curve,
                                  const std::string& key, Along along);

}  // namespace schuss::report
