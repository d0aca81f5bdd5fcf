#pragma once

#include "schuss/models/ensemble/ensemble.h"
#include "schuss/preprocess/growth.h"

namespace schuss::ensemble {

/// Moves trained weights into an ensemble with more fields, levels or classes. A new input starts
/// with an embedding, and with no weight in the first layer.
void carry_members(const Ensemble& earlier, std::span<const float> from, const Ensemble& grown,
                   std::span<float> to, const Growth& growth);

}  // namespace schuss::ensemble
