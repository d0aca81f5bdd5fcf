// Rules that multiply the gradient by the inverse of the objective's curvature H (Bottou 2010).
// In both, `g` and H have the L2 penalty's part added. They throw Error if the objective has no
// curvature, or a full matrix of it past limits::kCurvatureParameters.
#pragma once

#include <memory>

#include "schuss/optim/update_rule.h"

namespace schuss {

/// For the full batch: w -= r * H^-1 g, at the scheduled learning rate r. With a full matrix, the
/// step is halved until it lowers the objective, and L1 is minimised along with the quadratic model
/// (Lee, Sun and Saunders 2014).
std::unique_ptr<UpdateRule> make_newton(const Objective& objective);

/// S = memory * S + H, then w -= (r / rate) * (I / rate + S)^-1 g. With a memory of 1 this is
/// the matrix form of rate / (1 + rate * h * t): it starts as SGD, and tends to H^-1 / t.
std::unique_ptr<UpdateRule> make_second_order_sgd(const Objective& objective, double rate,
                                                  double memory);

}  // namespace schuss
