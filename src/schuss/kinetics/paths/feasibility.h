// What can be said, without trying orders of firings, about getting from some counts to others.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/kinetics/paths/problem.h"

namespace schuss::kinetics {

/// Counts have one for each species, and NaN where it is unknown.
class Feasibility {
 public:
  explicit Feasibility(const Problem& problem);

  /// The fewest firings, not always whole, that lead from `from` to each of `targets` in turn. It
  /// gives those before the first target, for each reaction. Nothing means that no path exists.
  std::optional<std::vector<double>> plan(std::span<const double> from,
                                          std::span<const std::vector<double>> targets) const;

  /// Why no path leads from one to the other, if that can be shown.
  std::optional<std::string> obstacle(std::span<const double> from, const std::vector<double>& to);

 private:
  /// For each reaction, whether it could ever fire.
  std::vector<bool> live_reactions(std::span<const double> from) const;
  std::optional<std::vector<double>> solve(std::span<const double> from,
                                           std::span<const std::vector<double>> targets,
                                           const std::vector<bool>& live) const;
  std::optional<std::string> broken_conservation(std::span<const double> from,
                                                 std::span<const double> to) const;
  std::string dead_reactions(std::span<const double> from, const std::vector<double>& to) const;
  bool in_lattice(std::span<const double> from, std::span<const double> to);

  const Problem& problem_;
  const Network& network_;
  /// For each reaction, the species without which its rate is 0, or nothing if it always is.
  std::vector<std::optional<std::vector<std::size_t>>> needs_;
  std::map<std::vector<bool>, Lattice> lattices_;
};

}  // namespace schuss::kinetics
