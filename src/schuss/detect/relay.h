// Takes numbered pieces of work through steps, of which some must see the pieces in order.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "schuss/base/thread_pool.h"

namespace schuss::detect {

struct RelayStep {
  /// Such a step has one piece at a time, though not always on the same thread.
  bool is_in_order;
  /// A piece keeps its slot, which is below the number of threads, through all the steps.
  std::function<void(std::size_t piece, std::size_t slot)> run;
};

/// A thread takes a piece through every step while it is in the cache, and then takes the next that
/// is free. So one thread's steps in order overlap with the others' work.
///
/// The last step must be in order. If a step throws, the last has had exactly the pieces before the
/// first that failed, and that piece's exception is rethrown.
void run_relay(std::size_t pieces, std::span<const RelayStep> steps, ThreadPool& pool);

}  // namespace schuss::detect
