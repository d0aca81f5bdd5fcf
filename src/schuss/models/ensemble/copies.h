// Finds rows that say the same, so that no member is judged on what it has learnt from a copy.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/models/ensemble/embedding.h"
#include "schuss/preprocess/label_encoder.h"

namespace schuss::ensemble {

/// Hashes of a row. Values are rounded first, so that a change of unit or of spelling seldom
/// matters.
struct RowKey {
  std::uint32_t features;
  std::uint32_t label;
  RowIndex row;
  std::uint32_t content;  ///< Of both, in a way that the order of the columns does not change.

  bool operator<(const RowKey& other) const {
    return std::tie(features, label, row) < std::tie(other.features, other.label, other.row);
  }
};

struct RowKeys {
  std::vector<RowKey> sorted;  ///< For each row that has weight.
  /// Whether the fields allow so many different rows that few would be equal by chance.
  bool have_room;
};

/// Snapshots of one customer differ in a date or a count, and share their label. If the table is
/// of that kind, such columns are left out of the keys.
RowKeys keys_of(const Embedding& embedding, const Examples& examples, TargetMoments targets,
                ThreadPool& pool);

}  // namespace schuss::ensemble
