#pragma once

#include "schuss/io/read_options.h"
#include "schuss/pipeline/options.h"

namespace schuss {

/// The user's options of reading, and those that follow from the model or from --init.
ReadOptions reading_for(const TrainOptions& options, const ReadOptions& read);

}  // namespace schuss
