#include "schuss/kinetics/paths/particle_gibbs.h"

#include <algorithm>

namespace schuss::kinetics {

void ParticleGibbs::redraw(const Stretch& stretch, Path& path, Random& random) {
  constexpr int kParticles = 256;
  // The move stays among paths with at most this many firings in an interval, so no run explodes.
  // The bound is random and has no limit: long paths are within reach, but seldom cost anything.
  const double most_firings = 64 / std::sqrt(open_uniform(random));
  const auto is_long = [&](const std::vector<Firing>& firings) {
    return static_cast<double>(firings.size()) > most_firings;
  };
  if (std::ranges::any_of(path.firings, is_long)) return;

  // For each observation. The present path always counts as a run, and is the first to arrive.
  std::vector<std::vector<Arrival>> arrivals(stretch.intervals.size() + 1);
  arrivals[0].push_back({path.start});
  std::vector<std::size_t> survivors = {0};  // For each run that hit, its arrival.
  const auto any_of = [&](const std::vector<std::size_t>& runs) {
    return runs[random.below(static_cast<std::uint32_t>(runs.size()))];
  };
  for (std::size_t k = 0; k < stretch.intervals.size(); ++k) {
    walker_.start(arrivals[k][0].state);
    for (const Firing& firing : path.firings[k]) walker_.fire(firing.reaction);
    arrivals[k + 1].push_back({walker_.x, 1, 0, path.firings[k]});
    const std::vector<std::size_t> parents = std::exchange(survivors, {0});
    for (int particle = 1; particle < kParticles; ++particle) {
      const std::size_t parent = any_of(parents);
      walker_.start(arrivals[k][parent].state);
      if (!simulate(stretch.intervals[k], most_firings, random)) continue;
      survivors.push_back(arrive(arrivals[k + 1], parent, random));
    }
  }
  for (std::size_t k = stretch.intervals.size(), chosen = any_of(survivors); k > 0; --k) {
    path.firings[k - 1] = std::move(arrivals[k][chosen].firings);
    chosen = arrivals[k][chosen].parent;
  }
}

// Gillespie's direct method, from the walker's state. Returns whether it hit the observation.
bool ParticleGibbs::simulate(const Interval& interval, double most_firings, Random& random) {
  firings_.clear();
  for (double time = 0; walker_.total > 0;) {
    time -= std::log(open_uniform(random)) / walker_.total;
    if (time >= interval.duration) break;
    if (static_cast<double>(firings_.size() + 1) > most_firings) return false;
    double mark = open_uniform(random) * walker_.total;
    std::uint32_t r = 0;
    while (r < walker_.h.size() && !((mark -= walker_.h[r]) < 0)) ++r;
    if (r == walker_.h.size()) return false;  // Some hazard is infinite.
    firings_.push_back({time, r});
    walker_.fire(r);
  }
  return interval.end->allows(walker_.x);
}

// Counts the latest run, and returns the place of its arrival.
std::size_t ParticleGibbs::arrive(std::vector<Arrival>& arrivals, std::size_t parent,
                                  Random& random) {
  const auto same = std::ranges::find(arrivals, walker_.x, &Arrival::state);
  const std::size_t place = same - arrivals.begin();
  if (same == arrivals.end()) {
    arrivals.push_back({walker_.x, 1, parent, firings_});
  } else if (random.below(++same->runs) == 0) {
    same->parent = parent;
    same->firings = firings_;
  }
  return place;
}

}  // namespace schuss::kinetics
