#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

/// For each trajectory, draws from the prior of its starting counts, for a particle filter. It is
/// empty if all those counts are known.
std::vector<std::vector<std::vector<double>>> draw_uncertain_starts(const Problem& problem,
                                                                    Random random);

}  // namespace schuss::kinetics
