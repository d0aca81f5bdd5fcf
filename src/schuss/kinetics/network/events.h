// SBML's events within one simulated run.
#pragma once

#include <span>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

/// The times at which a comparison in `trigger` can turn while all else stays as it is. Throws
/// Error if one is not linear in time.
std::vector<Expression> turning_times(const Expression& trigger, std::size_t time_slot);

/// Times closer than this differ by rounding alone.
inline double just_after(double time) { return time + 1e-13 * std::abs(time) + 1e-300; }

class EventQueue {
 public:
  /// `network` must outlive the queue.
  explicit EventQueue(const Network& network);

  void start_run();

  /// Carries out all that is due at the time in `values`, and all that this triggers in turn.
  /// Returns how many events that was. Ties of priority are broken at random.
  std::size_t settle(std::span<double> values, Random& random);

  /// The first later time at which `settle` could have work, unless a reaction fires before.
  double next_time(std::span<const double> values) const;

 private:
  struct Pending {
    const Event* event;
    double time;
    std::vector<double> values;  ///< To assign, once they have been worked out.
  };

  void look_at_triggers(std::span<const double> values);
  std::vector<Pending>::iterator choose_due(std::span<const double> values, Random& random);
  void carry_out(Pending pending, std::span<double> values) const;

  const Network& network_;
  std::vector<Expression> turning_times_;
  std::vector<bool> holds_;  ///< For each event, its trigger when last seen.
  std::vector<Pending> pending_;
};

}  // namespace schuss::kinetics
