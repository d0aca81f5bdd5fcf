#pragma once

#include <string>
#include <vector>

#include "schuss/pipeline/trained_model.h"

namespace schuss {

struct NamedWeight {
  std::string feature;
  std::string output;  ///< The class that it speaks for. Empty in regression.
  float weight;        ///< Of the scaled feature, so that sizes compare.
};

/// Up to `count` of a linear model's weights that are not zero, largest in size first. Other models
/// have none that stand for one feature.
std::vector<NamedWeight> largest_weights(const TrainedModel& trained, std::size_t count);

}  // namespace schuss
