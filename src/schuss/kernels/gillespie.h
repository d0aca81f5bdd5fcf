// Gillespie's direct method on several runs at once, one in each vector lane.
//
// A single run is one long chain of dependent steps, which leaves most of a core idle. Runs side by
// side share no data and take no branch of their own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace schuss::kernels {

/// The propensity scale * (x[species[0]] - less[0]) * ..., with `order` factors.
struct MassAction {
  static constexpr int kMostOrder = 3;
  double scale = 0;
  int order = 0;
  std::uint32_t species[kMostOrder] = {};
  double less[kMostOrder] = {};
};

struct Change {
  std::uint32_t species;
  double amount;
};

/// How many runs go together, on every instruction set.
inline constexpr std::size_t kRunsAbreast = 16;

/// The run is each array's last index: `counts` is [species][kRunsAbreast], and so on. All are
/// aligned.
struct RunsAbreast {
  std::span<const MassAction> laws;
  std::span<const Change> changes;
  std::span<const std::uint32_t> change_ends;  ///< For each reaction, where its changes end.
  double* counts;
  double* sums;               ///< Scratch, for each reaction.
  std::uint64_t* generators;  ///< Four words of xoshiro256+ (Blackman and Vigna 2021).
  double* firings;            ///< How many each run has had.
  double* times;
};

/// Takes every run to the time `until`. Returns false if one has had more than `most_firings`
/// before that.
bool advance_runs(const RunsAbreast& runs, double until, double most_firings);

/// For a run on its own: `count` standard exponentials, and as many uniforms on [0, 1). The count
/// is a multiple of kRunsAbreast, and `generators` is as above.
void draw_waits_and_shares(std::uint64_t* generators, double* waits, double* shares,
                           std::size_t count);

}  // namespace schuss::kernels
