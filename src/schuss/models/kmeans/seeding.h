// Puts centres on rows: all of them at the start, and those that no row chose at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"

namespace schuss::kmeans {

struct Seeding {
  std::uint64_t starts = 1;  ///< Of several, the one with the least inertia on a sample is kept.
  bool random = false;
  std::optional<std::uint64_t> sample_size;
};

/// Greedy k-means++ on a sample (Arthur and Vassilvitskii 2007): each centre is the best of a few
/// rows, drawn in proportion to their squared distance from the centres so far. Or random rows.
void seed_centres(std::span<float> centres, std::size_t count, const Examples& examples,
                  std::span<const RowIndex> rows, const Seeding& seeding, std::uint64_t seed,
                  ThreadPool& pool);

/// Moves each centre that is no row's nearest onto the row that is served worst, until all are in
/// use or every row lies on a centre. The inertia can only fall.
void fill_empty_clusters(std::span<float> centres, std::size_t count, const Examples& examples,
                         std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss::kmeans
