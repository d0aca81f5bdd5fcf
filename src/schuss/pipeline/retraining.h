// Lets a trained model go on with data that has new columns, categories or classes.
#pragma once

#include "schuss/pipeline/prepared_data.h"
#include "schuss/pipeline/setup.h"

namespace schuss {

/// The model for a preprocessor that has grown from its own. The old classes score as they did.
/// Throws Error if its layers leave no room for what is new.
TrainedModel grow_model(const TrainedModel& earlier, Preprocessor grown);

/// The same for what training has left. New features get the moments that they have in these rows,
/// and the optimizer starts afresh.
void grow_state(TrainingState& state, const Sources& features, const Examples& examples,
                std::span<const RowIndex> rows);

/// If the model that `data` starts from has weights for only some pairs of a feature and a class,
/// it gains those that the new rows need.
void widen_support(PreparedData& data, const TrainerOptions& trainer);

}  // namespace schuss
