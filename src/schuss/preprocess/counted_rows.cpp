#include "schuss/preprocess/counted_rows.h"

#include <algorithm>

#include "schuss/base/error.h"

namespace schuss {

std::vector<RowIndex> rows_that_count(const Dataset& data, std::span<const RowIndex> rows,
                                      bool need_labels) {
  if (need_labels && !data.labels)
    throw Error("{} has no labels to learn from; give {}", data.source,
                std::holds_alternative<Table>(data.features)
                    ? "their column in --label"
                    : "--labels FILE or, for pictures, a subfolder for each class");
  std::vector<RowIndex> kept;
  kept.reserve(rows.size());
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(kept), [&](RowIndex row) {
    return data.weight(row) > 0 && (!need_labels || data.has_label(row));
  });
  if (kept.empty()) throw Error("{} has no row with a label and a weight above 0", data.source);
  if (!std::is_sorted(kept.begin(), kept.end())) std::sort(kept.begin(), kept.end());
  return kept;
}

}  // namespace schuss
