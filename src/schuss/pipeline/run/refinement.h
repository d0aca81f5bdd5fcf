// When a run lets L-BFGS finish a linear fit, and whether it keeps the result. The method itself is
// in models/linear/refinement.h.
#pragma once

#include <cstdint>

#include "schuss/models/linear/refinement.h"

namespace schuss {

/// Null unless the model is linear, and the method was left to schuss.
const linear::LinearModel* refinable_model(const Model& model, const TrainerOptions& asked);

/// Goes on from SGD's weights if they are held back, within the limits that were `asked`, and adds
/// the work to `progress`. Of the observers it uses `on_progress`, and `validate` to keep the
/// better weights. Returns the number of steps that it kept.
std::uint64_t refine_if_held_back(const linear::LinearRun& run, const TrainerOptions& asked,
                                  const Observers& observers, Buffer<float>& weights,
                                  Progress& progress, ThreadPool& pool);

}  // namespace schuss
