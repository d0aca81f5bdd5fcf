// Takes a table in memory, such as a data frame, as its CSV file would be taken.
#pragma once

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// Gives the columns of `frame`, a Table, the roles that the table reader would: by `options` and
/// their values or, if there is a model, by its layout `trained`. Labels and weights that `frame`
/// already has take the place of columns. If `options.label` is "none", no column is the label.
///
/// A column may say what a file cannot: with ColumnUse::kCategory, its numbers are codes.
Dataset read_frame(Dataset frame, const ReadOptions& options, const FileLayout* trained,
                   ThreadPool& pool);

}  // namespace schuss
