// Cuts data sets into runs of rows, and puts runs together.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "schuss/base/recycler.h"
#include "schuss/data/dataset.h"

namespace schuss {

struct RowRun {
  std::shared_ptr<const Dataset> data;
  std::size_t first = 0;
  std::size_t count = 0;
};

RowRun whole_run(Dataset data);

/// Appends a row, to the last run if it follows that.
void append_row(std::vector<RowRun>& runs, const std::shared_ptr<const Dataset>& data,
                std::size_t row);

/// A copy of the runs' rows, which must be pieces of one reading. The name, layout and notices are
/// those of the first run. A sparse matrix gets the columns of all runs, empty ones too.
///
/// Each run is let go once it is copied, so joining takes little more memory than the result.
Dataset gather_rows(std::vector<RowRun> runs, Recycler* recycler = nullptr);

/// The same for one run, but sharing its memory where that is possible.
Dataset slice_rows(RowRun run);

}  // namespace schuss
