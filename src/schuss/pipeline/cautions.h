// Where a run's options mean less than a user may take them to.
#pragma once

#include <string>
#include <vector>

#include "schuss/pipeline/prepared_data.h"

namespace schuss {

/// Notices of figures that may flatter the model, and of what --init cannot carry over. A study
/// says whether it `sets_aside` some of the training data as a test set.
std::vector<std::string> cautions_for(const PreparedData& data, const TrainOptions& options,
                                      bool sets_aside = false);

}  // namespace schuss
