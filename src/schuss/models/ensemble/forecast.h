// Scores for rows that lie beyond the training range of a drifting field, such as a time.
//
// Within its range, such a field can stand in for others: the date tells the temperature. Beyond
// it, that is lost, and members that never saw the field do better. But the field may also carry a
// level or a trend that lasts. Only later rows can tell which, so two probes learn from the earlier
// rows, one with the drifting fields and one without, and are compared on the late ones.
#pragma once

#include "schuss/models/ensemble/held_out.h"

namespace schuss::ensemble {

/// The forecasters' share grows from nothing to all of `forecast` over this excess, in standard
/// deviations. Stored models depend on it.
inline constexpr float kFullDrift = 0.05F;

/// Sets `forecast`, and moves the forecasters' scores to the level of the late rows. The slopes
/// must have been set.
void choose_forecast(const Ensemble& model, std::span<float> weights, const HeldOut& held);

}  // namespace schuss::ensemble
