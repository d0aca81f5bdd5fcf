#pragma once

#include <span>
#include <vector>

#include "schuss/data/examples.h"

namespace schuss {

/// How many of the rows have each class, where a row of the mean weight counts as one. Each class
/// gets half a row more, as it may have none.
inline std::vector<double> smoothed_class_counts(const Examples& examples,
                                                 std::span<const RowIndex> rows,
                                                 std::size_t classes) {
  std::vector<double> counts(classes);
  double total = 0;
  for (const RowIndex row : rows) {
    total += examples.weight(row);
    for (const std::int32_t k : examples.classes_of(row)) {
      if (k != kUnknownClass) counts[k] += examples.weight(row);
    }
  }
  for (double& count : counts) count = count * static_cast<double>(rows.size()) / total + 0.5;
  return counts;
}

}  // namespace schuss
