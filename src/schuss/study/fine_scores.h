// Scores that tell classifiers apart where accuracy cannot, as when one class is rare.
#pragma once

#include <map>
#include <span>
#include <string>

#include "schuss/pipeline/trained_model.h"
#include "schuss/study/run.h"

namespace schuss::study {

/// "auc" for two classes, and "log_loss" for a model that gives probabilities. As in accuracy, rows
/// count equally. A row of a class that the model never met in its `trained_rows` gets the
/// probability 1 / (trained_rows + 1), so that no model profits from knowing fewer classes.
std::map<std::string, FineScore> fine_scores_of(const TrainedModel& trained, Scorer& scorer,
                                                std::size_t trained_rows, const Examples& examples,
                                                std::span<const RowIndex> rows, ThreadPool& pool);

/// Any figure of `evaluate`, with the influence of blocks of rows found by leaving each out in
/// turn.
FineScore jackknife_score(const Figure& figure, const TrainedModel& trained, Scorer& scorer,
                          const Examples& examples, std::span<const RowIndex> rows,
                          ThreadPool& pool);

}  // namespace schuss::study
