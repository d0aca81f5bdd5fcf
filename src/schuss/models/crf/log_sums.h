#pragma once

#include <vector>

#include "schuss/kernels/chain.h"

namespace schuss::crf {

/// kernels::forward_backward for any finite scores. It keeps logarithms, in double precision, and
/// so pays an exponential for each transition. `alpha` gets the logarithms of the forward sums, as
/// [token][tag].
double forward_backward_in_logs(const kernels::Chain& chain, float* marginals,
                                float* pair_marginals, std::vector<double>& alpha);

}  // namespace schuss::crf
