#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/preprocess/target_loss.h"

namespace schuss {

enum class Task { kClassification, kRegression, kClustering, kTagging };

struct PreprocessOptions {
  std::optional<std::string> task;
  std::string scale = "auto";  ///< auto, standard or none.
  std::optional<std::string> date_order;
  /// "balanced", or entries of the form CLASS=WEIGHT.
  std::optional<std::vector<std::string>> class_weights;
  std::optional<TargetLoss> loss;
  std::optional<std::vector<double>> quantiles;
  std::optional<std::string> offset;
  std::optional<std::string> exposure;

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

/// Whether there are 1 to 99, all between 0 and 1, and rising.
bool are_quantile_levels(std::span<const double> levels);

}  // namespace schuss
