#include "schuss/kinetics/paths/problem.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

Network without_idle_species(Network network, const Observations& data) {
  for (std::size_t s = 0; s < network.species; ++s) {
    if (data.has(s) || network.affects_rates(s)) continue;
    for (Reaction& reaction : network.reactions) {
      std::erase_if(reaction.changes, [&](const Term& term) { return term.species == s; });
    }
  }
  return network;
}

void refuse_large_step(std::int64_t firings) {
  if (std::abs(firings) <= static_cast<std::int64_t>(limits::kPathFirings)) return;
  throw Error("the stoichiometries are too large to sample paths with");
}

// A Graver basis keeps the numbers of firings from going negative, but the hidden counts must not
// either. So each vector is extended by its change to the state before the basis is completed. In
// S -> I -> B -> with only B seen, that adds one whole passage from S, which leaves I as it is.
// Either of its two parts alone would change I for the rest of time.
Moves moves_from(std::vector<Integers> basis, const Network& network) {
  Moves moves = {.basic = basis.size()};
  const std::size_t length = basis.empty() ? 0 : basis[0].size();
  for (Integers& vector : basis) {
    vector.resize(length + network.species);
    for (std::size_t r = 0; r < network.reactions.size(); ++r) {
      refuse_large_step(vector[r]);
      for (const auto& [s, by] : network.reactions[r].changes) vector[length + s] += by * vector[r];
    }
  }
  for (const Integers& vector : with_graver_steps(std::move(basis))) {
    std::vector<Moves::Step>& steps = moves.all.emplace_back();
    for (std::uint32_t r = 0; r < length; ++r) {
      refuse_large_step(vector[r]);
      if (vector[r] != 0) steps.push_back({r, static_cast<int>(vector[r])});
    }
  }
  return moves;
}

// Vectors over two intervals: null vectors in either, and each of `open` undone in the second.
std::vector<Integers> across_basis(const std::vector<Integers>& closed,
                                   const std::vector<Integers>& open) {
  std::vector<Integers> basis;
  const auto add = [&](const Integers& q, int first, int second) {
    Integers& both = basis.emplace_back();
    for (const int multiple : {first, second}) {
      for (const std::int64_t count : q) both.push_back(multiple * count);
    }
  };
  for (const Integers& q : closed) add(q, 0, 1);
  for (const Integers& q : open) add(q, 1, -1);
  shorten(basis);
  return basis;
}

}  // namespace

Problem::Problem(const Parameters& fitted, const Observations& observed,
                 std::span<const std::size_t> uncertain)
    : parameters(fitted),
      network(without_idle_species(fitted.network(), observed)),
      data(observed),
      hazards(network),
      effects(effects_of(network, hazards)),
      null_basis_(Lattice(stoichiometry(std::vector(network.species, 0.0))).null_basis()) {
  closed = moves_from(null_basis_, network);
  for (const Trajectory& trajectory : data.trajectories) {
    const std::vector<Observation>& seen = trajectory.observations;
    std::vector<double> known = trajectory.start;
    for (const std::size_t s : uncertain) known[s] = seen[0].counts[s];
    const Pattern* start = pattern_of(known);
    stretches.push_back({&trajectory, 0, {}, start->complete ? nullptr : start});
    for (std::size_t i = 1; i < seen.size(); ++i) {
      const Pattern* pattern = pattern_of(seen[i].counts);
      stretches.back().intervals.push_back({seen[i].time - seen[i - 1].time, &seen[i], pattern});
      if (pattern->complete && i + 1 < seen.size()) stretches.push_back({&trajectory, i});
    }
  }
}

std::vector<Integers> Problem::stoichiometry(std::span<const double> counts) const {
  std::vector<Integers> columns;
  for (const Reaction& reaction : network.reactions) {
    Integers& column = columns.emplace_back(network.species);
    for (const auto& [s, change] : reaction.changes) column[s] = is_seen(counts[s]) ? change : 0;
  }
  return columns;
}

const Pattern* Problem::pattern_of(std::span<const double> counts) {
  std::vector<bool> seen;
  for (const double count : counts) seen.push_back(is_seen(count));
  const auto [place, is_new] = patterns_.try_emplace(seen);
  Pattern& pattern = place->second;
  if (!is_new) return &pattern;
  const std::vector<Integers> open = Lattice(stoichiometry(counts)).null_basis();
  pattern.complete = open.size() == null_basis_.size();
  if (pattern.complete) return &pattern;
  pattern.open = moves_from(open, network);
  pattern.across = moves_from(across_basis(null_basis_, open), network);
  return &pattern;
}

void refuse_long_paths(const Problem& problem, std::size_t firings) {
  if (firings <= limits::kPathFirings) return;
  throw Error(
      "paths through {} have more than the limit of {} firings; lower the starting rates, "
      "or leap over them with --leap 0.05",
      problem.data.source, with_commas(limits::kPathFirings));
}

}  // namespace schuss::kinetics
