#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schuss/pipeline/trained_model.h"

namespace schuss {

struct NamedWeight {
  std::string feature;
  std::string output;  ///< The class or score that it speaks for. Empty if there is one score.
  float weight;        ///< Of the scaled feature, so that sizes compare.
  /// The weight times the feature's standard deviation in training, if the model has kept that.
  std::optional<float> effect = {};
};

/// Up to `count` of a linear model's weights that are not zero, by the size of their effects, or
/// else their own. So a feature that few rows have ranks low, however large its weight. Other
/// models have none that stand for one feature.
std::vector<NamedWeight> largest_weights(const TrainedModel& trained, std::size_t count);

}  // namespace schuss
