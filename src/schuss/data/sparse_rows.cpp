#include "schuss/data/sparse_rows.h"

#include <algorithm>

namespace schuss {

SparseMatrix build_sparse(std::size_t rows, std::size_t columns, const RowWriter& write,
                          ThreadPool& pool) {
  constexpr std::size_t kPartRows = 1024;
  // A row may be a long text, so even a few hundred are worth sharing out.
  const std::size_t count =
      std::max(divide_up(rows, kPartRows), std::min<std::size_t>(rows / 32, 16));
  std::vector<std::vector<SparseEntry>> parts(count);
  std::vector<std::vector<SparseEntry>> scratch(pool.threads());
  Buffer<std::uint64_t> starts(rows + 1);
  pool.run(count, [&](std::size_t part, int thread) {
    const RowWriter own = write;
    std::vector<SparseEntry> entries = std::move(scratch[thread]);
    entries.clear();
    const Share share(rows, count, part);
    for (std::size_t row = share.first; row < share.end(); ++row) {
      starts[row] = entries.size();
      own(row, entries);
    }
    parts[part] = entries;
    scratch[thread] = std::move(entries);
  });

  std::vector<std::size_t> offsets = {0};
  for (const auto& part : parts) offsets.push_back(offsets.back() + part.size());
  starts[rows] = offsets.back();
  Buffer<std::uint32_t> indices(offsets.back());
  Buffer<float> values(offsets.back());
  pool.run(count, [&](std::size_t part, int /*thread*/) {
    const Share share(rows, count, part);
    std::size_t k = offsets[part];
    for (std::size_t row = share.first; row < share.end(); ++row) starts[row] += k;
    for (const SparseEntry entry : std::exchange(parts[part], {})) {
      indices[k] = entry.index;
      values[k++] = entry.value;
    }
  });
  return {rows, columns, std::move(starts), std::move(indices), std::move(values)};
}

}  // namespace schuss
