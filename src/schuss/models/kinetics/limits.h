// Sizes past which a network or its data is refused. docs/limits.md lists them for users.
#pragma once

#include <cstddef>

namespace schuss::kinetics {

inline constexpr std::size_t kMostNetworkBytes = std::size_t{1} << 25;
inline constexpr std::size_t kMostReactions = 100'000;
/// Pairs of reactions of which one changes the rate of the other.
inline constexpr std::size_t kMostReactionLinks = 50'000'000;
inline constexpr int kMostStoichiometry = 10'000;
/// Of a species. Doubles hold whole numbers exactly well beyond this.
inline constexpr double kMostCount = 1e15;
/// Of a formula, once rules and functions are written out in it.
inline constexpr std::size_t kMostFormulaNodes = 100'000;
inline constexpr std::size_t kMostFormulaDepth = 500;
/// Events that follow one another with no time in between.
inline constexpr std::size_t kMostEventCascade = 10'000;
/// Times by species, in one simulated run.
inline constexpr std::size_t kMostRunValues = 50'000'000;

/// Of a network that is fitted.
inline constexpr std::size_t kMostFittedReactions = 200;
inline constexpr std::size_t kMostFittedSpecies = 200;
inline constexpr std::size_t kMostFittedParameters = 200;
/// Firings in a sampled path through all the data.
inline constexpr std::size_t kMostPathFirings = 2'000'000;

}  // namespace schuss::kinetics
