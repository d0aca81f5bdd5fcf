// How a network trains with no tuning on images. It all follows from their shape and number.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// As Family::recommend. It writes out the layers if the model is unset or "mlp".
void recommend_for_images(const Problem& problem, std::size_t rows, ModelOptions& model,
                          TrainerOptions& trainer);

}  // namespace schuss::net
