// All the options of training, under the names that users know.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/models/family.h"
#include "schuss/pipeline/decision.h"
#include "schuss/preprocess/options.h"
#include "schuss/preprocess/spoil.h"
#include "schuss/train/options.h"

namespace schuss {

inline constexpr std::uint64_t kAllRows = std::numeric_limits<std::uint64_t>::max();

struct Metrics;
struct TrainingState;

/// Starting weights that a program brings.
struct Start {
  /// Sets them. They come zeroed.
  std::function<void(const Layout&, std::span<float>)> fill;
  /// Whether they are meant for the features as --precondition scales them, as random ones are.
  bool scaled = false;
  /// That of the run that they come from, to go on with its scaling and its optimizer's state.
  const TrainingState* state = nullptr;
};

/// options.cpp and the parts' own files say what each field means.
struct TrainOptions {
  ModelOptions model;
  TrainerOptions trainer;
  PreprocessOptions preprocess;
  std::optional<double> validation;
  std::optional<std::string> init;
  std::optional<std::string> pretrained;
  std::optional<std::uint64_t> fine_tune;
  std::optional<std::uint64_t> train_rows;
  SpoilOptions spoil;
  DecisionOptions decision;
  std::optional<bool> precondition;
  std::optional<bool> stratify;
  std::optional<std::uint64_t> folds;
  std::optional<std::string> group;
  std::optional<std::string> split_by;
  std::optional<std::string> metric;

  /// Not options, but parts that a program brings. `validation_loss` ranks the epochs, and the run
  /// keeps its last weights if that is never finite.
  Start start;
  std::function<double(const Metrics&)> validation_loss;
};

/// The options are bound to the fields of `options`.
std::vector<OptionGroup> describe(TrainOptions& options);

using OptionValues = std::map<std::string, std::string>;

/// Those that are set, as text.
OptionValues values_of(TrainOptions options);

/// Throws UsageError for a name that is no option, or a value that is not allowed.
void set_options(TrainOptions& options, const OptionValues& values);

}  // namespace schuss
