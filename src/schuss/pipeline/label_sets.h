// Measures a model that gives several labels to a row.
#pragma once

#include <span>

#include "schuss/metrics/metrics.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

/// The loss is a row's log loss, summed over all labels.
Metrics evaluate_label_sets(const TrainedModel& trained, Scorer& scorer, const Examples& examples,
                            std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss
