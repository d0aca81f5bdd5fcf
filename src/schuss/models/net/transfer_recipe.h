// The defaults for what is trained on top of a pretrained network's frozen layers.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// As Family::recommend. Pooled features get a head. For activations that are still images, the
/// model must be named, and is fine-tuned: it should start from weights that do well already.
void recommend_for_transfer(const Problem& problem, const Examples& examples,
                            std::span<const RowIndex> rows, ModelOptions& model,
                            TrainerOptions& trainer);

/// The layers that `spec` stands for, if it is a head. By default that is one dense layer.
std::string head_layers(const std::optional<std::string>& spec, const Problem& problem);

}  // namespace schuss::net
