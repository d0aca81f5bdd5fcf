#pragma once

#include <vector>

#include "schuss/preprocess/preprocessor.h"

namespace schuss {

/// What linear models and k-means add to each scaled feature, since they leave small centres out
/// of wide sparse rows (see applied_scaling). Empty if that is nothing.
std::vector<float> centres_left_out(const Preprocessor& preprocessor);

}  // namespace schuss
