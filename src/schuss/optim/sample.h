#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "schuss/base/random.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/features.h"

namespace schuss {

/// Up to `size` of the rows, in random order. There is one from each of `size` equal runs, so none
/// comes twice, and a sorted file is covered evenly.
inline std::vector<RowIndex> sample_of(std::span<const RowIndex> rows, std::size_t size,
                                       Random& random) {
  std::vector<RowIndex> sample(std::min(size, rows.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Share run(rows.size(), sample.size(), i);
    sample[i] = rows[run.first + random.below(run.count)];
  }
  random.shuffle(std::span(sample));
  return sample;
}

}  // namespace schuss
