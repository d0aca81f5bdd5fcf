// Makes sparse matrices row by row.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/data/features.h"

namespace schuss {

struct SparseEntry {
  std::uint32_t index;
  float value;
};

/// Appends a row's entries in rising order of index. Threads call copies of it, so it may hold
/// scratch memory of its own.
using RowWriter = std::function<void(std::size_t row, std::vector<SparseEntry>& out)>;

SparseMatrix build_sparse(std::size_t rows, std::size_t columns, const RowWriter& write,
                          ThreadPool& pool);

/// Rows that make one task of work, when each has about `width` values.
inline std::size_t rows_for_a_task(std::size_t width) { return divide_up(1U << 16, width + 16); }

}  // namespace schuss
