#pragma once

#include "schuss/models/kinetics/estimate.h"
#include "schuss/models/kinetics/fit.h"

namespace schuss::kinetics {

/// Fills in the fit's `undetermined`, `correlations` and `findings`, from its rates and starts.
void state_findings(const Estimate& estimate, Fit& fit);

}  // namespace schuss::kinetics
