#include "schuss/preprocess/far_columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "schuss/base/quantile.h"
#include "schuss/data/columns.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/table/number_encoding.h"

namespace schuss {
namespace {

// The first rows of a sample, which settle it for nearly every column.
bool starts_blurred(const Dataset& data, std::span<const RowIndex> sample, std::size_t column) {
  const double first = number_at(data, sample[0], column);
  double spread = 0;
  for (std::size_t i = 1; i < sample.size() && (spread == 0 || needs_origin(first, spread / 2));
       ++i)
    spread = std::max(spread, std::abs(number_at(data, sample[i], column) - first));
  return needs_origin(first, spread / 2);
}

}  // namespace

std::vector<FarColumn> find_blurred_columns(const Dataset& data, std::span<const RowIndex> rows) {
  const std::vector<RowIndex> sample = spread_sample(rows, 32);
  std::vector<std::uint32_t> columns;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    if (sparse->unrounded.empty()) return {};
    columns.assign(sparse->indices.data() + sparse->starts[sample[0]],
                   sparse->indices.data() + sparse->starts[sample[0] + 1]);
  } else if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) {
    columns.resize(dense->unrounded.first ? dense->columns : 0);
    std::iota(columns.begin(), columns.end(), 0U);
  }
  std::vector<FarColumn> found;
  for (const std::uint32_t column : columns) {
    if (!starts_blurred(data, sample, column)) continue;
    double sum = 0;
    for (const RowIndex row : sample) sum += number_at(data, row, column);
    found.push_back({column, sum / static_cast<double>(sample.size())});
  }
  return found;
}

std::vector<FarColumn> find_far_columns(const Dataset& data, const SparseMatrix& matrix,
                                        std::span<const RowIndex> rows) {
  constexpr std::size_t kSampledRows = 1000;
  constexpr std::size_t kLeastValues = 10;
  // Scaled to a size of 1, such a column varies by under a tenth, and so is learnt a hundred times
  // more slowly than its neighbours.
  constexpr double kLeastRatio = 10;
  const bool is_given = std::holds_alternative<SparseMatrix>(data.features);
  const std::vector<RowIndex> sample = spread_sample(rows, kSampledRows);
  // Most columns are rare. An upper bound on each one's count spares them a list of values.
  constexpr std::size_t kCounters = 1 << 14;
  Buffer<std::uint32_t> counts(kCounters);
  for (const RowIndex row : sample) {
    for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k)
      ++counts[matrix.indices[k] % kCounters];
  }
  std::unordered_map<std::uint32_t, std::vector<double>> columns;
  for (const RowIndex row : sample) {
    for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      const std::uint32_t column = matrix.indices[k];
      if (counts[column % kCounters] < kLeastValues) continue;
      const double value = is_given ? matrix.value(k) : number_at(data, row, column);
      if (value != 0) columns[column].push_back(value);
    }
  }
  std::vector<FarColumn> found;
  for (auto& [column, values] : columns) {
    if (values.size() < kLeastValues) continue;
    const double median = median_of(values);
    const double spread = median_distance(std::move(values), median) / kNormalMedianError;
    // Below that, the differences are those of rounding in some sum.
    const bool varies = spread > 1e-14 * std::abs(median) && std::isnormal(spread);
    if (varies && kLeastRatio * spread < std::abs(median))
      found.push_back({column, median, 1 / spread});
  }
  std::ranges::sort(found, {}, &FarColumn::column);
  return found;
}

std::vector<FarColumn> load_far_columns(const Json& encoder) {
  std::vector<FarColumn> columns;
  if (!encoder.contains("far_columns")) return columns;
  const std::size_t count = stored::count(encoder, "columns", 1, limits::kFeatures + 1);
  for (const Json& far : stored::list(encoder, "far_columns")) {
    const std::size_t least = columns.empty() ? 0 : columns.back().column + 1;
    columns.push_back({static_cast<std::uint32_t>(stored::count(far, "column", least, count - 1)),
                       stored::single(far, "origin"), stored::number(far, "factor")});
  }
  return columns;
}

void store_far_columns(std::span<const FarColumn> columns, Json& encoder) {
  for (const auto& [column, origin, factor] : columns)
    encoder["far_columns"].push_back({{"column", column}, {"origin", origin}, {"factor", factor}});
}

}  // namespace schuss
