#include "schuss/kinetics/paths/feasibility.h"

#include <fmt/core.h>

#include <limits>

#include "schuss/base/text.h"
#include "schuss/kinetics/paths/linear_program.h"

namespace schuss::kinetics {
namespace {

// The changes of a few species that `fails` on, though it passes without any one of them.
template <class Test>
std::string clashing_changes(const Network& network, std::span<const double> from,
                             std::vector<double> to, const Test& fails) {
  std::vector<std::string> changes;
  for (std::size_t s = to.size(); s-- > 0;) {
    const double count = std::exchange(to[s], std::numeric_limits<double>::quiet_NaN());
    if (!is_seen(count - from[s]) || fails(to)) continue;
    to[s] = count;
    changes.insert(changes.begin(),
                   count == from[s]
                       ? fmt::format("keeps {} at {}", network.names[s], count)
                       : fmt::format("takes {} from {} to {}", network.names[s], from[s], count));
  }
  return join(changes, " and ");
}

}  // namespace

Feasibility::Feasibility(const Problem& problem) : problem_(problem), network_(problem.network) {
  for (const Reaction& reaction : network_.reactions) {
    const auto vanishes_without = [&](std::size_t absent) {
      const auto value = [&](std::size_t slot) -> Expression {
        if (slot == absent) return 0.0;
        return slot < network_.species ? Expression::symbol(slot) : network_.values[slot];
      };
      return reaction.rate.substitute(value).is(0);
    };
    auto& needs = needs_.emplace_back();
    if (vanishes_without(network_.time_slot())) continue;
    needs.emplace();
    for (const std::size_t s : problem.hazards.inputs(needs_.size() - 1)) {
      if (std::ranges::count(reaction.reactants, s, &Term::species) > 0 || vanishes_without(s)) {
        needs->push_back(s);
      }
    }
  }
}

std::vector<bool> Feasibility::live_reactions(std::span<const double> from) const {
  std::vector<bool> live(needs_.size());
  std::vector<bool> made(network_.species);
  const auto present = [&](std::size_t s) { return from[s] != 0 || made[s]; };
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t r = 0; r < live.size(); ++r) {
      if (live[r] || !needs_[r] || !std::ranges::all_of(*needs_[r], present)) continue;
      live[r] = grew = true;
      for (const auto& [s, change] : network_.reactions[r].changes) made[s] = made[s] || change > 0;
    }
  }
  return live;
}

std::optional<std::vector<double>> Feasibility::solve(std::span<const double> from,
                                                      std::span<const std::vector<double>> targets,
                                                      const std::vector<bool>& live) const {
  const std::size_t reactions = live.size();
  const std::size_t variables = targets.size() * reactions;
  std::vector<std::vector<double>> changes(network_.species, std::vector<double>(variables));
  std::vector<Constraint> constraints;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    for (std::size_t r = 0; r < reactions; ++r) {
      if (!live[r]) continue;
      for (const auto& [s, by] : network_.reactions[r].changes) changes[s][k * reactions + r] = by;
    }
    for (std::size_t s = 0; s < network_.species; ++s) {
      if (!is_seen(from[s])) continue;
      const double target = targets[k][s];
      constraints.push_back({changes[s], (is_seen(target) ? target : 0) - from[s]});
      if (!is_seen(target)) continue;
      Constraint& at_most = constraints.emplace_back(Constraint{changes[s], from[s] - target});
      for (double& weight : at_most.weights) weight = -weight;
    }
  }
  std::optional<std::vector<double>> firings = smallest_sum(variables, std::move(constraints));
  if (firings) firings->resize(reactions);
  return firings;
}

std::optional<std::vector<double>> Feasibility::plan(
    std::span<const double> from, std::span<const std::vector<double>> targets) const {
  return solve(from, targets, live_reactions(from));
}

bool Feasibility::in_lattice(std::span<const double> from, std::span<const double> to) {
  std::vector<double> gaps;
  std::vector<bool> seen;
  Integers change;
  for (std::size_t s = 0; s < network_.species; ++s) {
    seen.push_back(is_seen(gaps.emplace_back(to[s] - from[s])));
    change.push_back(seen[s] ? std::llround(gaps[s]) : 0);
  }
  if (!lattices_.contains(seen)) lattices_.emplace(seen, Lattice(problem_.stoichiometry(gaps)));
  return lattices_.at(seen).contains(change);
}

std::optional<std::string> Feasibility::broken_conservation(std::span<const double> from,
                                                            std::span<const double> to) const {
  const std::vector<Integers> columns = problem_.stoichiometry(to);
  std::vector<std::size_t> species;
  std::vector<Integers> rows;
  for (std::size_t s = 0; s < network_.species; ++s) {
    if (!is_seen(to[s] - from[s])) continue;
    species.push_back(s);
    Integers& row = rows.emplace_back();
    for (const Integers& column : columns) row.push_back(column[s]);
  }
  for (const Integers& law : Lattice(rows).null_basis()) {
    std::string sum;
    double before = 0;
    double after = 0;
    double sign = 0;
    for (std::size_t i = 0; i < law.size(); ++i) {
      if (law[i] == 0) continue;
      if (sum.empty()) sign = law[i] > 0 ? 1 : -1;
      const double weight = sign * static_cast<double>(law[i]);
      if (!sum.empty()) sum += weight > 0 ? " + " : " - ";
      if (std::abs(weight) != 1) sum += fmt::format("{} ", std::abs(weight));
      sum += network_.names[species[i]];
      before += weight * from[species[i]];
      after += weight * to[species[i]];
    }
    if (before != after) {
      return fmt::format("no reaction changes {}, yet it goes from {} to {}", sum, before, after);
    }
  }
  return std::nullopt;
}

std::string Feasibility::dead_reactions(std::span<const double> from,
                                        const std::vector<double>& to) const {
  const std::vector<bool> live = live_reactions(from);
  const std::vector<double> firings = *solve(from, {&to, 1}, std::vector(live.size(), true));
  std::vector<std::string> reasons;
  for (std::size_t r = 0; r < live.size(); ++r) {
    if (live[r] || firings[r] == 0) continue;
    const std::string name = quote(network_.reactions[r].name);
    if (!needs_[r]) {
      reasons.push_back(name + " would have to fire, but its rate is 0");
      continue;
    }
    const auto absent = std::ranges::find_if(*needs_[r], [&](auto s) { return from[s] == 0; });
    reasons.push_back(fmt::format("{} would have to fire, but it needs {}, of which there is none",
                                  name, network_.names[*absent]));
  }
  return join(reasons, "; ");
}

std::optional<std::string> Feasibility::obstacle(std::span<const double> from,
                                                 const std::vector<double>& to) {
  const auto off_lattice = [&](const std::vector<double>& end) { return !in_lattice(from, end); };
  if (off_lattice(to)) {
    return broken_conservation(from, to).value_or(
        "no whole number of firings " + clashing_changes(network_, from, to, off_lattice));
  }
  if (plan(from, {&to, 1})) return std::nullopt;
  const auto out_of_reach = [&](const std::vector<double>& end) {
    return !solve(from, {&end, 1}, std::vector(needs_.size(), true));
  };
  if (!out_of_reach(to)) return dead_reactions(from, to);
  return "no combination of the reactions " + clashing_changes(network_, from, to, out_of_reach);
}

}  // namespace schuss::kinetics
