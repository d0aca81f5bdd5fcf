#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/base/option.h"

namespace schuss {

enum class Task { kClassification, kRegression, kClustering };

struct PreprocessOptions {
  std::string scale = "auto";  ///< auto, standard or none.
  std::optional<std::string> date_order;
  /// "balanced", or entries of the form CLASS=WEIGHT.
  std::optional<std::vector<std::string>> class_weights;
};

OptionGroup describe(PreprocessOptions& options);

}  // namespace schuss
