// An update rule turns a gradient into a change of the weights. It does not know the model.
#pragma once

#include <cstdint>
#include <span>

#include "schuss/base/thread_pool.h"
#include "schuss/optim/objective.h"

namespace schuss {

/// Calls `task(i)` for each piece i, on all threads if that is worth waking them.
template <class Task>
void for_each_piece(std::span<const Piece> pieces, ThreadPool& pool, const Task& task) {
  constexpr std::size_t kValuesForThreads = 1 << 15;
  const bool small =
      pieces.empty() || pieces.back().first + pieces.back().count < kValuesForThreads;
  const std::size_t parts = small ? 1 : pieces.size();
  pool.run(parts, [&](std::size_t part, int /*thread*/) {
    const Share share(pieces.size(), parts, part);
    for (std::size_t i = share.first; i < share.end(); ++i) task(i);
  });
}

/// One step, as a rule sees it.
struct Update {
  std::span<float> weights;
  /// The batch's mean gradient of the loss alone. The rule must leave it zeroed.
  std::span<float> gradient;
  double gain;          ///< The learning rate that the schedule gives this update.
  std::uint64_t index;  ///< How many updates came before.
  Penalty penalty;

  std::span<const Piece> pieces;
  ThreadPool& pool;
  /// For rules that need more than one gradient, such as curvature.
  Objective& objective;
  const Batch& batch;

  template <class Task>
  void for_each_piece(const Task& task) const {
    schuss::for_each_piece(pieces, pool, task);
  }
};

class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  virtual void apply(const Update& update) = 0;

  /// Whether the rule is just w -= rate * g when there is no penalty.
  virtual bool is_plain() const { return false; }

  virtual void list_state(State& /*state*/) {}
};

}  // namespace schuss
