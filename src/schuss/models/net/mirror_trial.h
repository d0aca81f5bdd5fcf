// Whether the labels of some images survive a mirror, as a cat's does and a digit's does not.
#pragma once

#include "schuss/models/family.h"

namespace schuss::net {

/// Trains the recipe's smallest network on some of the rows as they are, and scores others in both
/// views. If mirror images are like any others, their loss is the same but for chance. The answer
/// is no if it is higher, and also if the network has learnt too little to tell.
bool is_mirroring_harmless(const Problem& problem, const Examples& examples,
                           std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss::net
