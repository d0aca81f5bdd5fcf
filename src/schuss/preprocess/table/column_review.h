// Checks the first guesses at a table's columns against the labels.
#pragma once

#include <span>
#include <vector>

#include "schuss/preprocess/table/column_guess.h"

namespace schuss {

/// Makes numbers of the identifiers that predict the label, and categories of the whole numbers
/// that predict it in no order. Says in `training.doubts` what it changed, or came close to
/// changing.
///
/// `data` is the training data, with the numbers of every numeric column, date and identifier.
/// Returns for each column whether the label rises or falls with it.
std::vector<bool> review_columns(const TrainingRows& training, const Dataset& data,
                                 std::span<ColumnGuess> guesses, ThreadPool& pool);

}  // namespace schuss
