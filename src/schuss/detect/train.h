// Making a detector, and fitting its threshold to other traffic.
#pragma once

#include <optional>

#include "schuss/detect/detector.h"
#include "schuss/detect/logs/flow_stream.h"

namespace schuss::detect {

/// With `earlier`, it learns from the flows that one kept together with the new ones.
Detector train_detector(const FlowSource& source, const DetectOptions& options,
                        const Detector* earlier, ThreadPool& pool);

/// Sets the threshold on the flows that are not labelled as attacks. Passing bursts among those
/// with no label lift it only a little. Without a rate, the budget stays as it is.
void calibrate(Detector& detector, const FlowSource& source, std::optional<double> false_alarm_rate,
               ThreadPool& pool);

}  // namespace schuss::detect
