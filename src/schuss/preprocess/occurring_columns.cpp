#include "schuss/preprocess/occurring_columns.h"

#include <algorithm>

#include "schuss/base/array_of.h"
#include "schuss/data/columns.h"
#include "schuss/data/stored.h"

namespace schuss {

std::optional<OccurringColumns> OccurringColumns::find(const TrainingRows& training) {
  // Up to this width, unused weights cost little, and leave room for indices that come later.
  constexpr std::size_t kCheapColumns = (1 << 20) + 1;
  // Past this many columns for each value, the weights would take more memory than the data.
  constexpr std::size_t kColumnsForValue = 4;
  constexpr std::size_t kHeaderBytesForColumn = 16;
  const Dataset& data = training.data;
  const auto* matrix = std::get_if<SparseMatrix>(&data.features);
  if (matrix == nullptr ||
      matrix->columns <= std::max(kCheapColumns, kColumnsForValue * matrix->values.size())) {
    return std::nullopt;
  }
  // Rows outside a sample have other columns. Weights that come from elsewhere, and those that a
  // caller reads beside its own unscaled matrix, must have one place for each.
  const bool is_callers_own = training.options.scale == "none" && !data.layout.first_index;
  if (data.sample_share || training.options.keeps_origin || is_callers_own) return std::nullopt;

  std::vector<std::uint32_t> places;
  for (const RowIndex row : training.rows) {
    places.insert(places.end(), matrix->indices.begin() + matrix->starts[row],
                  matrix->indices.begin() + matrix->starts[row + 1]);
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  if (places.empty()) places.push_back(0);
  if (places.size() > limits::kHeaderBytes / kHeaderBytesForColumn) return std::nullopt;
  return OccurringColumns{matrix->columns, std::move(places)};
}

std::optional<OccurringColumns> OccurringColumns::load(const Json& encoder) {
  if (!encoder.contains("occurring")) return std::nullopt;
  OccurringColumns loaded = {
      stored::count(encoder, "source_columns", 1, limits::kSparseIndex + 1),
      stored::numbers<std::uint32_t>(encoder, "occurring",
                                     stored::count(encoder, "columns", 1, limits::kFeatures))};
  const std::vector<std::uint32_t>& places = loaded.places;
  stored::require(std::ranges::adjacent_find(places, std::greater_equal()) == places.end() &&
                      places.back() < loaded.source_columns,
                  "occurring");
  return loaded;
}

void OccurringColumns::store(Json& encoder) const {
  encoder["source_columns"] = source_columns;
  encoder["occurring"] = places;
}

Dataset OccurringColumns::narrow(Dataset data, ThreadPool& pool) const {
  const SparseMatrix wide = as_sparse(data, pool);
  std::vector<std::uint64_t> starts = {0};
  Buffer<std::uint32_t> indices(wide.values.size());
  Buffer<float> values(wide.values.size());
  std::size_t count = 0;
  std::vector<double> unrounded;
  for (std::size_t row = 0; row < wide.rows; ++row) {
    for (std::size_t k = wide.starts[row]; k < wide.starts[row + 1]; ++k) {
      const auto place = std::ranges::lower_bound(places, wide.indices[k]);
      if (place == places.end() || *place != wide.indices[k]) continue;
      indices[count] = static_cast<std::uint32_t>(place - places.begin());
      values[count++] = wide.values[k];
      if (!wide.unrounded.empty()) unrounded.push_back(wide.unrounded[k]);
    }
    starts.push_back(count);
  }
  indices.truncate(count);
  values.truncate(count);
  data.features = SparseMatrix{.rows = wide.rows,
                               .columns = places.size(),
                               .starts = array_of(std::move(starts)),
                               .indices = std::move(indices),
                               .values = std::move(values),
                               .unrounded = array_of(std::move(unrounded))};
  return data;
}

}  // namespace schuss
