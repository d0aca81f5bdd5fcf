#pragma once

#include <memory>

#include "schuss/optim/update_rule.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// The step that suits any objective and any rule: fill a gradient buffer, then update every
/// weight.
std::unique_ptr<Stepper> make_dense_stepper(Objective& objective, std::span<const float> start,
                                            std::unique_ptr<UpdateRule> rule, const Plan& plan,
                                            ThreadPool& pool);

}  // namespace schuss
