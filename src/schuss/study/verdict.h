// What to conclude from a study.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "schuss/study/outcome.h"

namespace schuss::study {

struct Verdict {
  /// Each has the winner, and then those that tie with it. An arm of which any run diverged cannot
  /// win. With a target, the fastest is the first to reach it, among those that always did.
  std::vector<const Outcome*> most_accurate;
  std::vector<const Outcome*> fastest;
  std::vector<const Outcome*> diverged;

  /// The fastest to the target if there is one, and else the fastest of those whose score matches
  /// the best.
  const Outcome* recommended = nullptr;
  /// Trains as that arm did, but with no data spoiled.
  std::string command;

  std::optional<double> useful_batch;  ///< The median of the arms' own.
  std::optional<double> knee;          ///< Of a sweep of batch sizes to a target.
};

Verdict judge(const Design& design, std::span<const Outcome> outcomes);

/// Pairs of a heading and a statement.
std::vector<std::pair<std::string, std::string>> verdict_lines(const Design& design,
                                                               const Verdict& verdict);

}  // namespace schuss::study
