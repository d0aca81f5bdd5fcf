// Checks whether noisy data look like what the fitted network gives.
#pragma once

#include <string>
#include <vector>

#include "schuss/kinetics/filter/likelihood.h"

namespace schuss::kinetics {

/// Sentences on a row that lies far from the hidden paths, and on columns that scatter around them
/// more than their distributions allow.
std::vector<std::string> misfit_findings(Likelihood& likelihood, const VectorXd& weights);

}  // namespace schuss::kinetics
