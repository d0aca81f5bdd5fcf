// The options of an Estimator: those of training, and the parts of scikit-learn's methods that the
// command line has no use for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schuss/pipeline/options.h"

namespace schuss::sklearn {

/// options.cpp says what each field means.
struct Options {
  TrainOptions train;
  std::optional<std::string> stand_in;
  std::optional<std::string> learning_rate;
  double power_t = 0.5;
  std::optional<double> tol;
  std::uint64_t stalls = 1;
  std::optional<std::uint64_t> average_after;
};

std::vector<OptionGroup> describe(Options& options);

}  // namespace schuss::sklearn
