// Takes into a table's encoding the columns and categories that later rows bring.
#pragma once

#include "schuss/preprocess/growth.h"
#include "schuss/preprocess/table/column_encoding.h"

namespace schuss {

/// `columns`, with new categories after their own, and then the new columns. One that was empty or
/// constant gets another chance. Each change is told in `training.doubts`. Without any, the result
/// is empty.
std::vector<ColumnEncoding> grow_columns(std::span<const ColumnEncoding> columns,
                                         const TrainingRows& training, ThreadPool& pool);

/// Fills in all but the classes.
void trace_columns(std::span<const ColumnEncoding> earlier, std::span<const ColumnEncoding> grown,
                   Growth& growth);

}  // namespace schuss
