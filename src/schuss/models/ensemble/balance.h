#pragma once

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

/// Under a log link, averaging and calibrating scores moves the mean of the predictions. This
/// multiplies each target's by the factor that suits the rows best, so that under the Poisson loss
/// they add up to the rows' own total.
void balance(const Ensemble& model, std::span<float> weights, const Examples& examples,
             std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss::ensemble
