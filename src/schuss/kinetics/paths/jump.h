// One reversible jump: the firings of a null vector are added to an interval, or deleted from it.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

/// Makes `multiple` times those of `steps` that belong to the `half`-th interval of a move.
/// Each number from
/// `uniform()` places a new firing, or picks one to delete. Returns the logarithm of the chance of
/// the reverse over that of this jump.
template <class Uniform>
double jump(std::vector<Firing>& firings, double duration, std::span<const Moves::Step> steps,
            int multiple, std::size_t half, std::size_t reactions, const Uniform& uniform) {
  LogProduct odds;
  for (const auto& [index, count] : steps) {
    if (index / reactions != half) continue;
    const auto r = static_cast<std::uint32_t>(index % reactions);
    auto n = static_cast<std::uint32_t>(std::ranges::count(firings, r, &Firing::reaction));
    if (n + std::int64_t{multiple} * count < 0) return kImpossible;
    for (int added = 0; added < multiple * count; ++added) {
      const double time = duration * uniform();
      firings.insert(std::ranges::upper_bound(firings, time, {}, &Firing::time), {time, r});
      odds.multiply(duration / ++n);
    }
    for (int deleted = 0; deleted < -multiple * count; ++deleted) {
      auto skips = static_cast<std::uint32_t>(n * uniform());
      firings.erase(std::ranges::find_if(
          firings, [&](const Firing& firing) { return firing.reaction == r && skips-- == 0; }));
      odds.multiply(n-- / duration);
    }
  }
  return odds.value();
}

}  // namespace schuss::kinetics
