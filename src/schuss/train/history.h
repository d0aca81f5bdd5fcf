// The training loss along a run, in a few hundred points however long the run is.
#pragma once

#include <cstdint>
#include <vector>

#include "schuss/optim/state.h"

namespace schuss {

struct HistoryPoint {
  std::uint64_t samples_seen;
  std::uint64_t updates;
  double seconds;
  double loss;  ///< The mean over the examples since the point before.
};

/// Points are at most 5% apart, which suits a logarithmic axis, and at most 1/400 of the run apart,
/// which suits a linear one. The second rule spares short runs, as each point ends a block of
/// steps.
class History {
 public:
  explicit History(std::uint64_t planned_samples);

  /// The number of examples seen at which the next point is due.
  std::uint64_t next_point() const;

  /// Takes the mean loss of the examples since the last call.
  void record(const HistoryPoint& block);

  /// All points, the one that is still open too.
  std::vector<HistoryPoint> points() const;

  void list_state(State& state);
  /// False if a checkpoint has filled the state with what no run could have.
  bool is_possible() const { return count_ < points_.size(); }

 private:
  std::uint64_t closed_samples() const { return count_ > 0 ? points_[count_ - 1].samples_seen : 0; }

  std::uint64_t widest_gap_;
  std::vector<HistoryPoint> points_;  // Of fixed size, as state must be. Entry `count_` is open.
  std::uint64_t count_ = 0;
};

}  // namespace schuss
