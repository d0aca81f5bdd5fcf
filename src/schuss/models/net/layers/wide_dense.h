#pragma once

#include "schuss/models/net/layers/affine.h"
#include "schuss/models/net/layers/layer.h"

namespace schuss::net {

/// A dense layer as steps on the whole slab, which threads share out by weights.
Traced emit_wide_dense(Program& program, const AffineWeights& weights, const Value& x);

}  // namespace schuss::net
