// Counts seen at discrete times.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/data/table.h"
#include "schuss/kinetics/network/network.h"

namespace schuss::kinetics {

inline bool is_seen(double count) { return !std::isnan(count); }

struct Observation {
  double time;
  std::vector<double> counts;  ///< For each species; NaN if it was not seen.

  /// Whether `state` has every count that was seen.
  bool allows(std::span<const double> state) const {
    return std::equal(counts.begin(), counts.end(), state.begin(),
                      [](double seen, double count) { return !is_seen(seen) || seen == count; });
  }
};

struct Trajectory {
  std::string name;                       ///< Empty if it is the only one.
  std::vector<Observation> observations;  ///< By rising time.
  /// The counts at the first of them, with the network's own in place of those not seen.
  std::vector<double> start;
};

struct Observations {
  std::string source;  ///< The name to use in messages.
  std::vector<Trajectory> trajectories;
  std::vector<std::string> notices;

  /// Whether the species has a count anywhere.
  bool has(std::size_t species) const;
};

/// Matches the table's columns to the time and the species. `trajectory` names the column that says
/// which trajectory a row belongs to. Throws Error on a value that is no count, or a stray column.
Observations observations_from(const Table& table, const std::string& source,
                               const Network& network,
                               const std::optional<std::string>& trajectory = {});

}  // namespace schuss::kinetics
