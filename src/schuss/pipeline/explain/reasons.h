// The columns that `predict --reasons` adds.
#pragma once

#include <string>
#include <vector>

#include "schuss/io/table/csv_writer.h"
#include "schuss/pipeline/explain/column_cells.h"
#include "schuss/pipeline/explain/explainer.h"

namespace schuss {

/// "baseline", then "reason_1", "value_1" and "contribution_1" and so on by falling size, and
/// "other_columns" for the sum of the rest. Each cell comes with a comma before it.
class Reasons {
 public:
  /// `examples` are those of `data`. The references must outlive it.
  Reasons(const TrainedModel& trained, const Dataset& data, const Examples& examples,
          std::size_t count, const ExplainOptions& options, const DataCells& cell, ThreadPool& pool,
          std::vector<std::string>& notices);

  std::string header() const;
  /// The cells of each row. Of many classes, they explain the one that `scores` predict.
  std::vector<std::string> cells(std::span<const RowIndex> rows, std::span<const float> scores);

 private:
  std::string cells_of(RowIndex row, const Contributions& contributions, std::size_t output) const;

  const TrainedModel& trained_;
  Explainer explainer_;
  ColumnCells values_;
  const DataCells& cell_;
  std::size_t count_;
};

}  // namespace schuss
