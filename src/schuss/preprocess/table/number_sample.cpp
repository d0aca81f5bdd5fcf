#include "schuss/preprocess/table/number_sample.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "schuss/base/random.h"

namespace schuss {
namespace {

void add_to_sample(NumberSample& sample, RowIndex row, double value) {
  if (value == 0) return;
  sample.places.push_back(row);
  sample.values.push_back(std::isfinite(value) ? value : std::numeric_limits<double>::quiet_NaN());
}

// Calls `visit(state, row, value)` with each column's state, and its values in the order of `rows`.
// A sparse matrix's zeros are passed over.
template <class State, class Visit>
void visit_columns(const Dataset& data, std::span<const std::size_t> columns,
                   std::span<const RowIndex> rows, std::vector<State>& states, ThreadPool& pool,
                   const Visit& visit) {
  if (columns.empty()) return;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    std::vector<State*> state_of(sparse->columns);
    for (std::size_t i = 0; i < columns.size(); ++i) state_of[columns[i]] = &states[i];
    for (const RowIndex row : rows) {
      for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
        if (State* state = state_of[sparse->indices[k]]) visit(*state, row, sparse->value(k));
      }
    }
  } else if (const auto* dense = std::get_if<DenseMatrix>(&data.features)) {
    pool.run_ranges(columns.size(), kAlignedFloats, [&](std::size_t first, std::size_t count) {
      for (const RowIndex row : rows) {
        for (std::size_t i = first; i < first + count; ++i)
          visit(states[i], row, dense->at(row, columns[i]));
      }
    });
  } else {
    pool.run(columns.size(), [&](std::size_t i, int /*thread*/) {
      const Array<double>& numbers = std::get<Table>(data.features).columns[columns[i]].numbers;
      State state = std::move(states[i]);  // Threads must not write to one cache line.
      for (const RowIndex row : rows) visit(state, row, numbers[row]);
      states[i] = std::move(state);
    });
  }
}

// The two values furthest outside some bounds, which move to them.
struct Extremes {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  std::optional<RowIndex> lowest;
  std::optional<RowIndex> highest;

  explicit Extremes(const NumberSample& sample) {
    if (sample.zeros() > 0) low = high = 0;
    for (const double value : sample.values) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (high <= low) std::tie(low, high) = std::pair(-HUGE_VAL, HUGE_VAL);
    const double range = high - low;
    low -= range;
    high += range;
  }

  void see(RowIndex row, double value) {
    if (!(value < low || value > high) || std::isinf(value)) return;
    (value < low ? lowest : highest) = row;
    (value < low ? low : high) = value;
  }
};

}  // namespace

// Rows that are an eighth of the file apart are compared, so a little disorder does not matter.
bool NumberSample::follows_row_order() const {
  constexpr std::size_t kLeastRows = 40;
  if (2 * values.size() < rows.size() || rows.size() < kLeastRows) return false;
  const std::size_t lag = values.size() / 8;
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t i = lag; i < values.size(); ++i) {
    rises += values[i] > values[i - lag] ? 1 : 0;
    falls += values[i] < values[i - lag] ? 1 : 0;
  }
  const auto [fewer, more] = std::minmax(rises, falls);
  return 2 * more > values.size() - lag && 50 * fewer < more;
}

std::vector<double> NumberSample::with_zeros() const {
  std::vector<double> all(rows.size());
  for (std::size_t i = 0, listed = 0; listed < places.size(); ++i) {
    if (rows[i] == places[listed]) all[i] = values[listed++];
  }
  return all;
}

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
  visit_columns(
      data, columns, rows, samples, pool,
      [](NumberSample& sample, RowIndex row, double value) { add_to_sample(sample, row, value); });
  return samples;
}

std::vector<RowIndex> find_outliers(const Dataset& data, std::span<const std::size_t> columns,
                                    std::span<const NumberSample> samples,
                                    std::span<const RowIndex> rows, ThreadPool& pool) {
  std::vector<Extremes> extremes(samples.begin(), samples.end());
  visit_columns(data, columns, rows, extremes, pool,
                [](Extremes& own, RowIndex row, double value) { own.see(row, value); });
  std::vector<RowIndex> outliers;
  for (const Extremes& own : extremes) {
    if (own.lowest) outliers.push_back(*own.lowest);
    if (own.highest) outliers.push_back(*own.highest);
  }
  return outliers;
}

}  // namespace schuss
