// What to conclude from a study.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/study/results/outcome.h"

namespace schuss::study {

enum class Standing { kWorse, kLevel, kBetter };

/// How the defaults compare with all the configurations.
struct Baseline {
  Outcome outcome;
  Standing standing;
  Figure figure;  ///< Theirs, in what decided that.
  std::string command;
};

struct Verdict {
  /// These cannot win: some run diverged, or the result is no better than guessing.
  std::vector<const Outcome*> diverged;
  std::vector<const Outcome*> at_chance;

  /// The winner, and then those that tie with it.
  std::vector<const Outcome*> most_accurate;
  /// The key of the figure that decided that. It is a fine score where accuracy could not.
  std::string judged_by;
  std::optional<Figure> guessing;  ///< In that figure.
  /// Whether a fine score decided because no accuracy beats guessing. If so, these tie with the
  /// best in that score, and have lost by their accuracy.
  bool accuracy_is_at_chance = false;
  std::vector<const Outcome*> less_accurate;

  /// Likewise, by the time to the target, among those that always reached it. Without a target it
  /// is the time to `quality`: nine tenths of the way from guessing to the best result.
  std::vector<const Outcome*> fastest;
  std::optional<Figure> quality;
  double fastest_seconds = 0;

  /// The fastest to the target if there is one, and else the fastest of those whose score matches
  /// the best.
  const Outcome* recommended = nullptr;
  /// Trains as that configuration did, but with no data spoiled.
  std::string command;

  std::optional<double> useful_batch;  ///< The median of the configurations' own.
  std::optional<double> knee;          ///< Of a sweep of batch sizes to a target.

  std::optional<Baseline> baseline;
};

/// Whether the two show the same value of the figure with that key.
bool scores_equal(const Outcome& a, const Outcome& b, const std::string& key);

Verdict judge(const Design& design, std::span<const Outcome> outcomes);
/// The same, with the study's baseline.
Verdict judge(const Study& study, std::span<const Outcome> outcomes);

}  // namespace schuss::study
