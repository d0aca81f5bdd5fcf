// The objective on all ranks' rows, as if they were in one process's memory. With it, any dense
// rule makes the same update on every rank.
#pragma once

#include <memory>

#include "schuss/train/feed.h"

namespace schuss {

/// A batch stands for places in an epoch: only its position and its number of rows count. Those of
/// up to `whole_batch` rows, that start on a multiple of that, have statistics of their own.
///
/// `like` is the same model's objective on other rows. Both it and the feed must outlive the
/// result.
std::unique_ptr<Objective> make_summed_objective(Feed& feed, const Objective& like,
                                                 std::size_t whole_batch);

}  // namespace schuss
