// A study trains once for each combination of the varied options (an arm), and for each seed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "schuss/api/train.h"

namespace schuss::study {

struct Variation {
  std::string option;
  std::vector<std::string> values;
};

/// From "OPTION=A,B,C". Commas inside brackets belong to a value.
Variation parse_variation(std::string_view text);

struct Arm {
  /// The varied options and this arm's values of them, in the order that they were given.
  std::vector<std::pair<std::string, std::string>> options;
  std::vector<TrainResult> runs;  ///< One for each seed, without its weights.

  /// Such as "batch-size=64, lr=0.1".
  std::string name() const;
};

struct Design {
  TrainOptions base;
  std::vector<Variation> variations;
  /// Seeds count up from that of `base`. With one seed and model, all arms start from the same
  /// weights.
  std::uint64_t seeds = 1;
};

struct Study {
  std::string source;  ///< The name of the training data.
  std::vector<Arm> arms;
  bool interrupted = false;  ///< If so, it holds the runs that had finished.
};

/// The arms, without runs. Throws UsageError for any option or value that is not allowed.
std::vector<Arm> arms_of(const Design& design);

/// Throws if an arm does not fit the data, which is better known before the others have run.
void check_arms(const TrainingData& data, const Design& design, ThreadPool& pool);

/// Runs go one at a time, on all of the pool's threads, so that their times compare. An arm that
/// diverges is a result. `settings_for` is told which run comes next.
Study run_study(const TrainingData& data, const Design& design, ThreadPool& pool,
                const std::function<RunSettings(const Arm& arm, std::uint64_t seed)>& settings_for);

}  // namespace schuss::study
