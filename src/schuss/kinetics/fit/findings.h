#pragma once

#include "schuss/kinetics/fit/estimate.h"
#include "schuss/kinetics/fit/fit.h"
#include "schuss/kinetics/network/parameters.h"

namespace schuss::kinetics {

inline constexpr const char* kAllDetermined = "The data determine every parameter.";

/// Fills in the fit's `undetermined`, `correlations` and `findings`, from its rates and starts.
void state_findings(const Parameters& parameters, const Estimate& estimate, Fit& fit);

}  // namespace schuss::kinetics
