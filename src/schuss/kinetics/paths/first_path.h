#pragma once

#include <vector>

#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

/// For each stretch, a path of few firings that passes through its observations. Throws Error, with
/// the interval and the reason, if there is none.
std::vector<Path> first_paths(const Problem& problem);

}  // namespace schuss::kinetics
