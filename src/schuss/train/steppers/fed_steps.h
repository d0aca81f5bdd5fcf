// Steps on the rows of a Feed. Blocks given to the stepper stand for places in an epoch, as for a
// summed objective, so the trainer's loop need know nothing of windows, and little of ranks.
//
// Ranks add up their gradients at each step, except for sparse models, whose step costs far less
// than a message. There each rank steps on batches of its own, and the ranks average their weights
// and the optimizer's state at intervals and at the end of each epoch (local SGD; Stich 2019).
#pragma once

#include <memory>

#include "schuss/train/feed.h"
#include "schuss/train/stepper.h"

namespace schuss {

/// What makes a run's updates.
struct Steps {
  Plan plan;
  std::size_t rows;                   ///< For each update, on all ranks together.
  std::unique_ptr<Objective> summed;  ///< On all the rows of a feed.
  std::unique_ptr<Stepper> stepper;
};

/// `like` is the same model's objective on other rows. It must outlive the steps, as must the feed.
Steps make_fed_steps(Feed& feed, const Objective& like, std::span<const float> start,
                     const TrainerOptions& options, ThreadPool& pool);

/// How many ranks will step on their own: all of them, or one.
std::size_t count_replicas(const Feed& feed, const Objective& like, const TrainerOptions& options);

}  // namespace schuss
