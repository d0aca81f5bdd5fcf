#include "schuss/models/feature_moments.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/checks.h"
#include "schuss/models/row_reader.h"
#include "schuss/optim/sample.h"

namespace schuss {
namespace {

// A value or weight this far beyond a sample's largest shows that the sample is not typical.
constexpr double kOutsize = 16;

bool is_typical(const Examples& examples, std::span<const RowIndex> sample, double largest) {
  const RowReader reader(examples);
  RowReader::Scratch scratch(reader);
  double heaviest = 0;
  for (const RowIndex row : sample) {
    const kernels::FeatureRow x = reader.read(row, scratch);
    largest = std::max<double>(largest, kernels::largest_magnitude(x.values, x.count));
    heaviest = std::max<double>(heaviest, examples.weight(row));
  }
  return largest_value(examples) <= kOutsize * largest &&
         kernels::largest_magnitude(examples.weights.data(), examples.weights.size()) <=
             kOutsize * heaviest;
}

double largest_scaled(const kernels::FeatureRow& x, const Scaling& scaling) {
  float largest = 0;
  for (std::size_t i = 0; i < x.count; ++i) {
    const std::size_t j = x.index(i);
    largest = std::max(largest, std::abs((x.values[i] - scaling.centre[j]) * scaling.scale[j]));
  }
  return largest;
}

struct Bounds {
  std::vector<double> low;
  std::vector<double> high;
};

// Eight times each column's range from the 10th to the 90th percentile, beyond each of those. They
// are empty if there are too few rows to tell, or if no value stands out.
Bounds outlier_bounds(const Examples& examples, std::span<const RowIndex> rows) {
  constexpr std::size_t kLeastRows = 32;
  constexpr std::size_t kSampleRows = 256;
  constexpr std::size_t kMostColumns = 4096;
  if (rows.size() < kLeastRows) return {};
  const RowReader reader(examples);
  const std::size_t columns = reader.columns();
  const RowReader::Profile row = reader.profile();
  if (columns > kMostColumns ||
      std::pow(largest_value(examples), 2) * row.non_zeros <= 100 * row.squared_norm)
    return {};

  Random random(0, Purpose::kSubset);
  const std::vector<RowIndex> sample = sample_of(rows, kSampleRows, random);
  Buffer<float> values(sample.size() * columns);
  for (std::size_t i = 0; i < sample.size(); ++i)
    reader.read_dense(sample[i], &values[i * columns]);
  Bounds bounds = {std::vector(columns, -HUGE_VAL), std::vector(columns, HUGE_VAL)};
  std::vector<double> column(sample.size());
  const auto tenth = std::ssize(column) / 10;
  for (std::size_t j = 0; j < columns; ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = values[i * columns + j];
    std::ranges::nth_element(column, column.begin() + tenth);
    const double low = column[tenth];
    std::ranges::nth_element(column, column.end() - 1 - tenth);
    const double high = column.end()[-1 - tenth];
    if (high == low) continue;
    bounds.low[j] = low - 8 * (high - low);
    bounds.high[j] = high + 8 * (high - low);
  }
  return bounds;
}

}  // namespace

double FeatureMoments::add(const Examples& examples, std::span<const RowIndex> rows, Care care,
                           const Scaling& scaling) {
  const Bounds bounds = care.trims_outliers ? outlier_bounds(examples, rows) : Bounds();
  const auto count = static_cast<double>(rows.size());
  std::vector<RowIndex> sample;
  if (!care.all_rows && rows.size() > kMomentSampleRows) {
    Random random(0, Purpose::kRateSearch);
    sample = sample_of(rows, kMomentSampleRows, random);
    if (is_typical(examples, sample, totals.largest)) rows = sample;
  }
  const RowReader reader(examples);
  RowReader::Scratch scratch(reader);
  for (std::vector<double>* sums : {&present, &values, &squares}) sums->resize(reader.columns());
  totals.rows += count;
  const double stands_for = count / static_cast<double>(rows.size());
  double met = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    reader.prefetch(rows, at);
    const kernels::FeatureRow x = reader.read(rows[at], scratch);
    const double weight = stands_for * examples.weight(rows[at]);
    const auto take = [&](std::size_t column, double value) {
      present[column] += value != 0 ? weight : 0;
      values[column] += weight * value;
      squares[column] += weight * value * value;
    };
    double squared_norm = 0;
    if (!bounds.low.empty()) {
      for (std::size_t i = 0; i < x.count; ++i) {
        const std::size_t j = x.index(i);
        const double value = std::clamp<double>(x.values[i], bounds.low[j], bounds.high[j]);
        if (value != x.values[i]) ++totals.trimmed;
        squared_norm += value * value;
        take(j, value);
      }
    } else if (x.indices == nullptr) {
      for (std::size_t i = 0; i < x.count; ++i) take(i, x.values[i]);
    } else {
      for (std::size_t i = 0; i < x.count; ++i) take(x.indices[i], x.values[i]);
    }
    if (bounds.low.empty()) squared_norm = kernels::dot(x.values, x.values, x.count);
    const double largest = kernels::largest_magnitude(x.values, x.count);
    totals.weight += weight;
    totals.non_zeros += weight * static_cast<double>(kernels::count_non_zero(x.values, x.count));
    totals.squares += weight * squared_norm;
    totals.largest = std::max(totals.largest, largest);
    met = std::max(met, scaling.scale.empty() ? largest : largest_scaled(x, scaling));
  }
  return met;
}

double largest_value(const Examples& examples) {
  const auto of = [](const auto& matrix) {
    return matrix.largest ? *matrix.largest
                          : kernels::largest_magnitude(matrix.values.data(), matrix.values.size());
  };
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features)) return of(*dense);
  const auto* sparse = std::get_if<SparseMatrix>(&examples.features);
  return sparse != nullptr ? of(*sparse) : 0;
}

}  // namespace schuss
