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
  std::vector<double> views;   ///< The same for each of the network's views.
  std::size_t row = 0;         ///< In the table, from 1. A start that the table lacks has 0.
  bool is_complete = false;    ///< Whether it has every count that later rows depend on.

  bool is_empty() const {
    return std::ranges::none_of(counts, is_seen) && std::ranges::none_of(views, is_seen);
  }

  /// Whether `state` has every count that was seen.
  bool allows(std::span<const double> state) const {
    return std::equal(counts.begin(), counts.end(), state.begin(),
                      [](double seen, double count) { return !is_seen(seen) || seen == count; });
  }
};

Observation empty_observation(const Network& network, double time);

struct Trajectory {
  std::string name;                       ///< Empty if it is the only one.
  std::vector<Observation> observations;  ///< By rising time.
  /// The counts at the first of them, with the network's own in place of those not seen.
  std::vector<double> start;

  /// A starting count that is only a guess has a geometric prior, with a mean of one more than the
  /// guess. This is what each unit adds to its logarithm.
  double log_prior_slope(std::size_t species) const {
    return -std::log1p(1 / (start[species] + 1));
  }
};

struct Observations {
  std::string source;  ///< The name to use in messages.
  std::vector<Trajectory> trajectories;
  std::vector<std::string> notices;
  std::optional<double> origin;  ///< If times are dates: time 0, in seconds from 1970.

  /// Whether the species has a count anywhere.
  bool has(std::size_t species) const;
  bool has_view(std::size_t view) const;
};

/// files.cpp says what each field means.
struct TableLayout {
  std::optional<std::string> trajectory;
  std::optional<std::string> start_time;
};

/// Matches the table's columns to the time, the species and the views. Throws Error on a value that
/// its column cannot have, or a stray column.
Observations observations_from(const Table& table, const std::string& source,
                               const Network& network, const TableLayout& layout = {});

/// Such as "data row 3 (time 14: cases = 52)", for a message.
std::string describe_row(const Network& network, const Observation& observation);

}  // namespace schuss::kinetics
