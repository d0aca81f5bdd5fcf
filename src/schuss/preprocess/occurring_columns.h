// The columns that occur in a sparse matrix which is far wider than its values are many, as when a
// file's indices are hashes or identifiers. A model then has weights for these alone.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schuss/preprocess/feature_encoder.h"

namespace schuss {

struct OccurringColumns {
  /// Returns nothing if all the columns are to be kept.
  static std::optional<OccurringColumns> find(const TrainingRows& training);

  /// From and to a matrix encoder's JSON, whose "columns" counts those that occur.
  static std::optional<OccurringColumns> load(const Json& encoder);
  void store(Json& encoder) const;

  /// The data with these columns alone, numbered from 0.
  Dataset narrow(Dataset data, ThreadPool& pool) const;

  std::size_t source_columns;
  std::vector<std::uint32_t> places;  ///< Rising.
};

}  // namespace schuss
