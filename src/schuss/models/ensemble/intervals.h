// Calibrates an ensemble's quantiles, so that each has its share of new rows below it.
//
// A quantile moves by a multiple of the row's own spread, which is the distance between its first
// quantile and its last. So wide intervals change more than narrow ones, as in conformalised
// quantile regression (Sesia and Candes 2020).
#pragma once

#include "schuss/models/ensemble/held_out.h"

namespace schuss::ensemble {

/// Adds to the spread, in the units of the scores, so that a lone quantile can move too. Stored
/// models depend on it.
inline constexpr float kLeastSpread = 0.01F;

/// Sets `shifts` from the rows that the voters held out. The calibration must have been set.
void calibrate_quantiles(const Ensemble& model, std::span<float> weights, const HeldOut& held,
                         ThreadPool& pool);

/// Applies `shifts` to scores, which are [row][score].
void shift_quantiles(const Ensemble& model, const float* weights, std::span<float> scores);

}  // namespace schuss::ensemble
