#pragma once

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

std::unique_ptr<Scorer> make_scorer(const Ensemble& model, std::span<const float> weights);

}  // namespace schuss::ensemble
