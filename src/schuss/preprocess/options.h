#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/base/option.h"

namespace schuss {

enum class Task { kClassification, kRegression, kClustering, kTagging };

struct PreprocessOptions {
  std::optional<std::string> task;
  std::string scale = "auto";  ///< auto, standard or none.
  std::optional<std::string> date_order;
  /// "balanced", or entries of the form CLASS=WEIGHT.
  std::optional<std::vector<std::string>> class_weights;

  std::optional<std::string> template_file;
  std::optional<std::uint64_t> min_count;
  /// Not an option: what `template_file` holds, or a caller's own template.
  std::optional<std::string> template_text;
  /// Nor is this. Numbers so far from 0 that a float would blur them are measured from an origin,
  /// even under --scale none. This forbids that, for a model whose biases cannot make up for it.
  bool keeps_origin = false;
  /// Nor this: whether columns become Fields. kIfSuited leaves out tables that are mostly text.
  enum class Fields { kNever, kIfSuited, kAlways } fields = Fields::kNever;
};

OptionGroup describe(PreprocessOptions& options);

}  // namespace schuss
