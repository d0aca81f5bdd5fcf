#pragma once

#include <vector>

#include "schuss/data/row_runs.h"

namespace schuss {

/// The rows of a whole data set that pass a test.
template <class Test>
RowRun rows_where(const RowRun& piece, const Test& test) {
  if (piece.count == 0) return piece;
  std::vector<RowRun> runs = {{piece.data, 0, 0}};
  for (std::size_t row = 0; row < piece.count; ++row) {
    if (test(row)) append_row(runs, piece.data, row);
  }
  return runs.front().count == piece.count ? piece : whole_run(gather_rows(std::move(runs)));
}

/// Drops rows of weight 0, and those without a label if one is needed.
struct CountedRows {
  bool needs_labels;
  std::size_t seen = 0;
  std::size_t unlabelled = 0;

  RowRun operator()(const RowRun& piece) {
    const Dataset& data = *piece.data;
    seen += piece.count;
    return rows_where(piece, [&](std::size_t row) {
      const bool lacks = needs_labels && !data.has_label(row);
      unlabelled += lacks ? 1 : 0;
      return !lacks && data.weight(row) > 0;
    });
  }
};

}  // namespace schuss
