// Whether labels that are numbers name classes or are amounts.
#pragma once

#include <map>
#include <span>

#include "schuss/data/dataset.h"
#include "schuss/preprocess/options.h"

namespace schuss {

using LabelCounts = std::map<double, std::size_t>;

/// The rows that have each value. Stops as soon as there are more than `most` distinct values.
LabelCounts count_labels(const Labels& labels, std::span<const RowIndex> rows, std::size_t most);

struct TaskGuess {
  Task task;
  bool doubtful = false;  ///< The other task is plausible too.
};

/// `labels` are those of `data`, as numbers, and each of `rows` has one.
TaskGuess guess_task(const Labels& labels, const Dataset& data, std::span<const RowIndex> rows);

}  // namespace schuss
