#pragma once

#include <vector>

#include "schuss/metrics/metrics.h"

namespace schuss {

/// The best that a model could score on the same rows without looking at their features: by naming
/// the commonest class, giving each class's share as its probability, or predicting the mean.
/// Under an offset, the mean gives way to the best constant score plus each row's offset. It has
/// only figures that `metrics` has too, and none for clusters.
std::vector<Figure> guessing_figures(const Metrics& metrics);

}  // namespace schuss
