// The order of an epoch's rows, which depends on the key of `random` alone.
#pragma once

#include <span>

#include "schuss/base/random.h"
#include "schuss/data/features.h"

namespace schuss {

/// A shuffle that memory can keep up with. `rows` are cut into 64 stretches, and those into runs of
/// 16 neighbours. A window takes one random run from each stretch, and deals their rows out in
/// turn.
///
/// So a page is used several times while its address is still cached, and any 64 rows in a row come
/// from all over the file, even if it is sorted by label.
void shuffle_in_runs(std::span<const RowIndex> rows, Random random, std::span<RowIndex> order);

}  // namespace schuss
