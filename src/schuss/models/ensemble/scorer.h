#pragma once

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

/// Given `held_out`, only the voters that hold out just those folds have a say.
std::unique_ptr<Scorer> make_scorer(const Ensemble& model, std::span<const float> weights,
                                    Folds held_out = 0);

}  // namespace schuss::ensemble
