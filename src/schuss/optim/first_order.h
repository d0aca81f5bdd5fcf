// The rules that treat each weight alone. All follow PyTorch's conventions, and in each `g` has the
// L2 penalty's gradient added, unless said otherwise.
#pragma once

#include <cstddef>
#include <memory>

#include "schuss/optim/update_rule.h"

namespace schuss {

/// v = momentum * v + g, then w -= rate * v (Polyak 1964), or w -= rate * (g + momentum * v) in
/// Nesterov's form (Sutskever et al. 2013). With no momentum it is w -= rate * g.
std::unique_ptr<UpdateRule> make_sgd(std::size_t size, double momentum, bool nesterov);

/// Plain SGD for an L1 penalty that has scales. A weight at zero keeps the pull that it could not
/// use, so the noise of a step does not lift it off zero (Tsuruoka, Tsujii and Ananiadou 2009).
std::unique_ptr<UpdateRule> make_sgd_with_cumulative_l1(std::size_t size);

/// s += g^2, then w -= rate * g / (sqrt(s) + 1e-10) (Duchi, Hazan and Singer 2011).
std::unique_ptr<UpdateRule> make_adagrad(std::size_t size);

/// m and v are running means of g and g^2, corrected for their start at zero, and
/// w -= rate * m / (sqrt(v) + 1e-8) (Kingma and Ba 2015). With `decoupled`, L2 stays out of g and
/// shrinks the weights by rate * l2 instead (AdamW; Loshchilov and Hutter 2019).
std::unique_ptr<UpdateRule> make_adam(std::size_t size, double beta1, double beta2, bool decoupled);

}  // namespace schuss
