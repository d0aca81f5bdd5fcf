// The options of an Estimator: those of training, and the parts of scikit-learn's methods that the
// command line has no use for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schuss/models/family.h"

namespace schuss::estimator {

/// options.cpp says what each field means.
struct Options {
  ModelOptions model;
  TrainerOptions trainer;
  PreprocessOptions preprocess;
  std::optional<double> validation;

  std::string recipe = "native";
  std::string gain = "constant";
  double power = 0.5;
  bool search = false;
  std::optional<double> tolerance;
  std::optional<std::uint64_t> stalls;
  std::optional<std::uint64_t> average_after;

  std::uint64_t starts = 1;
  bool random_start = false;
  std::optional<std::uint64_t> start_rows;
};

std::vector<OptionGroup> describe(Options& options);

}  // namespace schuss::estimator
