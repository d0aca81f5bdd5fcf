// All the rows of a source, of which a Dataset holds only a sample.
#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

struct Population {
  using Visit = std::function<void(const Dataset& part)>;

  /// With up to this many columns, the sample has the rows in which each takes a far wider range.
  static constexpr std::size_t kWatchedColumns = 1024;

  /// Reads all the training rows, a part at a time. Among several ranks each sees every part, so
  /// all must call it together, and from the thread that made their communicator.
  std::function<void(const Visit&)> for_each_part;
  /// The bytes that a caller may fill with what it gathers from them.
  std::size_t room = 0;
};

inline std::vector<RowIndex> rows_of_part(const Dataset& part) {
  std::vector<RowIndex> rows(part.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace schuss
