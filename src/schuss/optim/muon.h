#pragma once

#include <memory>

#include "schuss/optim/update_rule.h"

namespace schuss {

/// Muon (Jordan et al. 2024). A matrix of weights moves along its Nesterov momentum with all the
/// singular values brought near 1, so that rare directions learn as fast as common ones. The step's
/// root mean square is 0.2 times the rate, about that of Adam's (Liu et al. 2025). All other
/// tensors take Adam, with the same momentum. Both penalties join the gradient.
///
/// Where batch normalisation undoes a matrix's scale, only the angle of a step matters. Such a
/// matrix keeps its norm, and moves by 5 times the rate times that norm (Jordan 2024).
std::unique_ptr<UpdateRule> make_muon(const Layout& layout, double momentum, double beta2);

}  // namespace schuss
