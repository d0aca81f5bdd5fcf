// The starting weights of a network that opens with `whiten` (Jordan 2024).
#pragma once

#include <span>

#include "schuss/data/examples.h"
#include "schuss/models/net/architecture.h"
#include "schuss/optim/layout.h"

namespace schuss::net {

/// Gives `whiten` the principal components of the rows' patches, each with both signs and scaled
/// to unit variance. In each later convolution, the first filters become the identity, so that the
/// whitened patches reach the last layers from the first update. Does nothing to other networks.
void start_whitened(const Architecture& layers, const Layout& layout, const Examples& examples,
                    std::span<const RowIndex> rows, std::span<float> weights);

}  // namespace schuss::net
