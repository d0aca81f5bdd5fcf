// How a network trains with no tuning on images. It follows from their shape and number.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// An --effort that gives the shallow network, whatever the images.
inline constexpr double kShallowEffort = 1e-3;
/// The highest learning rate that a network of many layers bears under Adam.
inline constexpr double kMostDeepAdamRate = 0.005;

/// As Family::recommend. It writes out the layers if the model is unset or "mlp".
void recommend_for_images(const Problem& problem, std::size_t rows, ModelOptions& model,
                          TrainerOptions& trainer);

/// Whether the options leave `flip` to the recipe, in a run that is long enough to show both views.
bool could_gain_by_mirroring(const Problem& problem, std::size_t rows, const ModelOptions& model,
                             const TrainerOptions& trainer);

}  // namespace schuss::net
