// A change of units that suits SGD, and that nothing outside a run can see.
//
// A model starts with scores = W x + b. On x' = (x - centre) * scale it computes the same with
// W' = W / scale and b' = b + W centre. So a run converts the weights as it starts and ends, and a
// penalty on W becomes one on W' whose strength differs from feature to feature.
#pragma once

#include <span>

#include "schuss/data/examples.h"
#include "schuss/optim/layout.h"

namespace schuss::estimator {

/// Empty where the features are well enough as they are. Features of like size share one scale,
/// which keeps the penalty even. None is scaled up so far that `l2` would outweigh its data.
Scaling find_conditioning(const Examples& examples, std::span<const RowIndex> rows, double l2,
                          bool may_centre);

/// Whether all features have one scale.
bool is_even(const Scaling& scaling);

/// The layout's first two tensors are W and b.
void to_conditioned(const Scaling& scaling, const Layout& layout, std::span<float> weights);
void to_user_units(const Scaling& scaling, const Layout& layout, std::span<float> weights);

/// W / W', for each entry of W as it lies in memory.
std::vector<float> weight_scales(const Scaling& scaling, const Tensor& tensor);

}  // namespace schuss::estimator
