#include "schuss/preprocess/table/number_sample.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schuss/base/random.h"

namespace schuss {
namespace {

void add_to_sample(NumberSample& sample, RowIndex row, double value) {
  if (value == 0) return;
  sample.places.push_back(row);
  sample.values.push_back(std::isfinite(value) ? value : std::numeric_limits<double>::quiet_NaN());
}

}  // namespace

bool NumberSample::is_constant() const {
  const auto like_first = [&](double value) {
    return value == values[0] || (std::isnan(value) && std::isnan(values[0]));
  };
  return values.empty() || (zeros() == 0 && std::ranges::all_of(values, like_first));
}

// A random place within each run keeps the sample from locking on to a period in the data.
std::vector<RowIndex> spread_sample(std::span<const RowIndex> rows, std::size_t most) {
  if (rows.size() <= most) return {rows.begin(), rows.end()};
  Random random(0, Purpose::kSampling);
  std::vector<RowIndex> sample(most);
  for (std::size_t i = 0; i < most; ++i) {
    const Share run(rows.size(), most, i);
    sample[i] = rows[run.first + random.below(static_cast<std::uint32_t>(run.count))];
  }
  return sample;
}

std::vector<NumberSample> sample_numbers(const Dataset& data, std::span<const std::size_t> columns,
                                         std::span<const RowIndex> rows, ThreadPool& pool) {
  std::vector<NumberSample> samples(columns.size(), {rows});
  if (columns.empty()) return samples;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    std::vector<NumberSample*> sample_of(sparse->columns);
    for (std::size_t i = 0; i < columns.size(); ++i) sample_of[columns[i]] = &samples[i];
    for (const RowIndex row : rows) {
      for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
        if (auto* sample = sample_of[sparse->indices[k]])
          add_to_sample(*sample, row, sparse->values[k]);
      }
    }
  } else if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) {
    pool.run_ranges(columns.size(), kAlignedFloats, [&](std::size_t first, std::size_t count) {
      for (const RowIndex row : rows) {
        for (std::size_t i = first; i < first + count; ++i) {
          add_to_sample(samples[i], row, dense->values[row * dense->columns + columns[i]]);
        }
      }
    });
  } else {
    pool.run(columns.size(), [&](std::size_t i, int /*thread*/) {
      const Array<double>& numbers = std::get<Table>(data.features).columns[columns[i]].numbers;
      NumberSample sample = {rows};
      for (const RowIndex row : rows) add_to_sample(sample, row, numbers[row]);
      samples[i] = std::move(sample);
    });
  }
  return samples;
}

}  // namespace schuss
