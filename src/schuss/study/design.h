// What a study is to do: one configuration for each combination of the varied options, and a run of
// each configuration for each seed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "schuss/pipeline/options.h"

namespace schuss::study {

struct Variation {
  std::string option;
  std::vector<std::string> values;
};

/// From "OPTION=A,B,C". Commas inside brackets belong to a value, and square brackets around a
/// whole value are dropped, so that it can be a list.
Variation parse_variation(std::string_view text);

/// design.cpp says what the options mean.
struct Design {
  TrainOptions base;
  std::vector<Variation> variations;

  /// Seeds count up from that of `base`. With one seed and model, all configurations start from the
  /// same weights.
  std::uint64_t seeds = 1;
  bool fair = false;
  std::optional<double> target_loss;
  std::optional<double> target_accuracy;
  bool noise_scale = false;
  std::optional<double> hold_out;
  std::uint64_t jobs = 1;
  std::string baseline = "auto";

  /// How a command line would name and read the data, for the command that the verdict gives.
  std::string data_words = "DATA";

  bool has_target() const { return target_loss || target_accuracy; }
};

/// The study's own options, bound to the fields of `design`.
OptionGroup describe(Design& design);

/// The varied options and one configuration's values of them, in the order that they were given.
using Choices = std::vector<std::pair<std::string, std::string>>;

/// Throws UsageError for any option, value or combination that is not allowed.
std::vector<Choices> choices_of(const Design& design);

/// Such as "batch-size=64, lr=0.1".
std::string configuration_name(const Choices& choices);

/// Those of the configuration's run with the given place among the seeds, before any tuning.
TrainOptions options_of(const Design& design, const Choices& choices, std::uint64_t seed_index = 0);

/// A time limit with no number of epochs is a budget, which each run is to use up.
inline bool has_time_budget(const TrainOptions& options) {
  return options.trainer.time_limit && !options.trainer.epochs;
}

}  // namespace schuss::study
