#include "schuss/pipeline/explain/background.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/optim/sample.h"
#include "schuss/pipeline/decision.h"
#include "schuss/preprocess/table/row_encoder.h"

namespace schuss {
namespace {

constexpr std::size_t kBackgroundRows = 32;
constexpr std::size_t kSpreads = 20;  // As many as `schuss info` shows.
// Samples are small enough to cost little beside the shortest run.
constexpr std::size_t kRowsForQuantiles = 2048;
constexpr std::size_t kRowsForMoments = 1 << 16;
constexpr std::size_t kSampledEntries = 1 << 22;
// With more entries in a row, all those rows would swell the file, so the mean stands for them.
constexpr std::size_t kMostEntriesInRow = 2048;

using Row = Background::Row;

struct WeightedSample {
  std::vector<RowIndex> rows;  // In random order.
  std::vector<double> shares;
};

std::size_t entries_in_a_row(const Examples& examples) {
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features)) return dense->columns;
  const auto& sparse = std::get<SparseMatrix>(examples.features);
  return 1 + sparse.starts[sparse.rows] / sparse.rows;
}

WeightedSample weighted_sample(const TrainedModel& trained, const Examples& examples,
                               std::span<const RowIndex> rows, std::size_t most) {
  Random random(0, Purpose::kSampling);
  WeightedSample sample = {sample_of(
      rows, std::clamp(kSampledEntries / entries_in_a_row(examples), kBackgroundRows, most),
      random)};
  const Decider decider(trained);
  for (const RowIndex row : sample.rows) {
    sample.shares.push_back(examples.classes.empty() ? examples.weight(row)
                                                     : decider.own_weight(examples, row));
  }
  const double total = std::accumulate(sample.shares.begin(), sample.shares.end(), 0.0);
  for (double& share : sample.shares) share /= total;
  return sample;
}

// The members of `order` at kBackgroundRows even steps of their shares.
std::vector<std::size_t> at_quantiles(std::span<const std::size_t> order,
                                      std::span<const double> shares) {
  std::vector<std::size_t> picked;
  double passed = 0;
  for (const std::size_t i : order) {
    passed += shares[i] * kBackgroundRows;
    while (picked.size() < kBackgroundRows && static_cast<double>(picked.size()) + 0.5 < passed)
      picked.push_back(i);
  }
  picked.resize(kBackgroundRows, order.back());
  return picked;
}

std::vector<std::size_t> counting_to(std::size_t count) {
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

struct FeatureRun {
  std::uint32_t first;
  std::uint32_t end;
};

// The features of each column that a background has values for.
std::vector<FeatureRun> valued_columns(const Preprocessor& preprocessor) {
  std::vector<FeatureRun> runs;
  const std::size_t features = preprocessor.input_shape().size();
  for (std::uint32_t first = 0, end = 0; first < features; first = end) {
    const std::size_t column = preprocessor.column_of(first);
    const SourceColumn::Kind kind = preprocessor.column(column).kind;
    if (kind == SourceColumn::kSparse) return {};
    while (end < features && preprocessor.column_of(end) == column) ++end;
    if (kind != SourceColumn::kText) runs.push_back({first, end});
  }
  return runs;
}

// Orders numbers by size with the missing ones last, and keeps each category's rows together.
std::pair<float, double> sort_key(std::span<const SparseEntry> entries, std::uint32_t first) {
  std::pair<float, double> key = {0, 0};
  for (const auto [feature, value] : entries) {
    if (feature == first) key.first = std::isnan(value) ? HUGE_VALF : value;
    if (!std::isnan(value)) key.second += static_cast<double>(feature - first) * value;
  }
  return key;
}

// Kernel herding (Chen, Welling and Smola 2010): each next row is the one that best makes up for
// how those before it lean. `ranks` are [row][column], and centred.
std::vector<Row> in_herding_order(std::vector<Row> rows, std::vector<std::vector<float>> ranks) {
  std::vector<float> lean(ranks.front().size());
  for (auto next = ranks.begin(); next != ranks.end(); ++next) {
    const auto best = std::ranges::min_element(next, ranks.end(), {}, [&](const auto& own) {
      float squares = 0;
      for (std::size_t j = 0; j < own.size(); ++j) squares += own[j] * (own[j] + 2 * lean[j]);
      return squares;
    });
    std::swap(rows[next - ranks.begin()], rows[best - ranks.begin()]);
    std::iter_swap(next, best);
    std::ranges::transform(lean, *next, lean.begin(), std::plus());
  }
  return rows;
}

// Each column gets its quantiles, dealt out in the order of its values in a few random rows (Iman
// and Conover 1982). So the columns have their true distributions, and still go together.
std::vector<Row> quantile_rows(const Examples& examples, const WeightedSample& sample,
                               std::span<const FeatureRun> columns) {
  const std::size_t count = sample.rows.size();
  std::vector<Row> sampled(count);
  for (std::size_t i = 0; i < count; ++i) read_entries(examples, sample.rows[i], sampled[i]);
  const std::vector<std::size_t> templates = at_quantiles(counting_to(count), sample.shares);

  std::vector<Row> rows(kBackgroundRows);
  std::vector<std::vector<float>> ranks(kBackgroundRows);
  std::vector<std::pair<float, double>> keys(count);
  for (const FeatureRun& column : columns) {
    const auto entries = [&](std::size_t i) {
      const auto from = [&](std::uint32_t feature) {
        return std::ranges::lower_bound(sampled[i], feature, {}, &SparseEntry::index);
      };
      return std::span(from(column.first), from(column.end));
    };
    for (std::size_t i = 0; i < count; ++i) keys[i] = sort_key(entries(i), column.first);
    std::vector<std::size_t> order = counting_to(count);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
    const std::vector<std::size_t> quantiles = at_quantiles(order, sample.shares);

    order = counting_to(kBackgroundRows);
    std::ranges::stable_sort(order, {}, [&](std::size_t row) { return keys[templates[row]]; });
    for (std::size_t rank = 0; rank < kBackgroundRows; ++rank) {
      std::ranges::copy(entries(quantiles[rank]), std::back_inserter(rows[order[rank]]));
      const auto key_at = [&](std::size_t i) { return keys[i]; };
      const auto key = keys[quantiles[rank]];
      const auto below = std::ranges::lower_bound(quantiles, key, {}, key_at) - quantiles.begin();
      const auto above = quantiles.end() - std::ranges::upper_bound(quantiles, key, {}, key_at);
      ranks[order[rank]].push_back(static_cast<float>(below - above));
    }
  }
  return in_herding_order(std::move(rows), std::move(ranks));
}

// Of the values as stored.
struct SampleMoments {
  SampleMoments(const Examples& examples, const WeightedSample& sample, std::size_t features)
      : means(features), squares(features) {
    Row entries;
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      read_entries(examples, sample.rows[i], entries);
      for (const auto [feature, value] : entries) {
        means[feature] += sample.shares[i] * value;
        squares[feature] += sample.shares[i] * value * value;
      }
    }
  }

  double deviation(std::size_t feature) const {
    return std::sqrt(std::max(0.0, squares[feature] - means[feature] * means[feature]));
  }

  Buffer<double> means;
  Buffer<double> squares;
};

Row mean_row(const SampleMoments& moments, std::span<const FeatureRun> columns) {
  Row row;
  for (const auto [first, end] : columns) {
    for (std::uint32_t j = first; j < end; ++j) {
      if (moments.means[j] != 0) row.push_back({j, static_cast<float>(moments.means[j])});
    }
  }
  return row;
}

std::vector<Background::Spread> leading_spreads(const TrainedModel& trained,
                                                const SampleMoments& moments) {
  const std::size_t features = moments.means.size();
  const std::size_t width = trained.model->layout().tensors().front().size() / features;
  std::vector<std::pair<double, std::uint32_t>> effects;  // Negated, so that the largest are first.
  for (std::uint32_t j = 0; j < features; ++j) {
    if (moments.squares[j] == 0) continue;
    const auto [least, most] =
        std::ranges::minmax(std::span(trained.weights).subspan(j * width, width));
    const double effect = std::max(-least, most) * moments.deviation(j);
    if (effect > 0) effects.emplace_back(-effect, j);
  }
  const std::span leading = std::span(effects).first(std::min(effects.size(), kSpreads));
  std::ranges::partial_sort(effects, effects.begin() + std::ssize(leading));
  std::vector<Background::Spread> spreads;
  for (const auto& [effect, j] : leading)
    spreads.push_back({j, static_cast<float>(moments.deviation(j))});
  return spreads;
}

// Narrow rows come centred if they are dense, and otherwise not, so a background's are kept
// centred. Wide ones always come in one form.
void shift_narrow_rows(std::vector<Row>& rows, const Scaling& scaling, float sign) {
  if (scaling.centre.empty() || scaling.centre.size() > kNarrowRow) return;
  for (Row& row : rows) {
    std::vector<float> values(scaling.centre.size());
    for (const auto [feature, value] : std::exchange(row, {})) values[feature] = value;
    for (std::uint32_t j = 0; j < values.size(); ++j) {
      const float value = values[j] + sign * scaling.centre[j];
      if (value != 0) row.push_back({j, value});
    }
  }
}

// JSON writes a double, which would have twice the digits that a float needs. NaN becomes null.
double with_few_digits(float value) { return to_number(fmt::format("{}", value)).value_or(NAN); }

}  // namespace

void read_entries(const Examples& examples, RowIndex index, Row& row) {
  row.clear();
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features)) {
    const float* const values = &dense->values[index * dense->columns];
    for (std::uint32_t j = 0; j < dense->columns; ++j) {
      if (values[j] != 0) row.push_back({j, values[j]});
    }
    return;
  }
  const auto& sparse = std::get<SparseMatrix>(examples.features);
  for (std::size_t k = sparse.starts[index]; k < sparse.starts[index + 1]; ++k) {
    if (sparse.values[k] != 0) row.push_back({sparse.indices[k], sparse.values[k]});
  }
}

bool Background::suits(const TrainedModel& trained) {
  return trained.preprocessor.columns() > 0 && trained.preprocessor.task() != Task::kClustering;
}

Background Background::learn(const TrainedModel& trained, const Examples& examples,
                             std::span<const RowIndex> rows) {
  const Preprocessor& preprocessor = trained.preprocessor;
  const bool is_linear = dynamic_cast<const linear::LinearModel*>(trained.model.get()) != nullptr;
  const std::vector<FeatureRun> columns = valued_columns(preprocessor);
  const bool is_long =
      entries_in_a_row(examples) > kMostEntriesInRow && preprocessor.fields().empty();
  Background background;
  if (is_linear || is_long || !trained.model->support().empty()) {
    const SampleMoments moments(examples, weighted_sample(trained, examples, rows, kRowsForMoments),
                                preprocessor.input_shape().size());
    background.rows = {mean_row(moments, columns)};
    if (is_linear) background.spreads = leading_spreads(trained, moments);
  } else if (columns.empty()) {
    background.rows.resize(1);
  } else {
    background.rows = quantile_rows(
        examples, weighted_sample(trained, examples, rows, kRowsForQuantiles), columns);
  }
  shift_narrow_rows(background.rows, examples.scaling, -1);
  return background;
}

std::vector<Row> Background::rows_like(const Examples& examples) const {
  std::vector<Row> stored = rows;
  shift_narrow_rows(stored, examples.scaling, 1);
  return stored;
}

Json Background::to_json() const {
  Json json = {{"rows", Json::array()}, {"spreads", Json::array()}};
  for (const Row& row : rows) {
    Json& entries = json["rows"].emplace_back(Json::array());
    for (const auto [feature, value] : row) entries.push_back({feature, with_few_digits(value)});
  }
  for (const auto [feature, deviation] : spreads)
    json["spreads"].push_back({feature, with_few_digits(deviation)});
  return json;
}

Background Background::from_json(const Json& json, const Preprocessor& preprocessor) try {
  const bool has_gaps = !preprocessor.fields().empty();
  const auto entry_of = [&](const Json& pair, bool may_be_missing) -> SparseEntry {
    const Json& feature = pair.at(0);
    stored::require(feature.is_number_unsigned() && feature < preprocessor.input_shape().size(),
                    "background feature");
    if (may_be_missing && pair.at(1).is_null()) return {feature, NAN};
    // Rounded to a few digits, the largest float may lie just beyond itself.
    const double most = std::numeric_limits<float>::max();
    return {feature, static_cast<float>(std::clamp(pair.at(1).get<double>(), -most, most))};
  };
  Background background;
  for (const Json& entries : stored::list(json, "rows")) {
    Row& row = background.rows.emplace_back();
    for (const Json& pair : entries) row.push_back(entry_of(pair, has_gaps));
    stored::require(
        std::ranges::adjacent_find(row, std::greater_equal(), &SparseEntry::index) == row.end(),
        "background row");
  }
  stored::require(!background.rows.empty() && background.rows.size() <= kBackgroundRows,
                  "background");
  for (const Json& pair : stored::list(json, "spreads")) {
    const auto [feature, deviation] = entry_of(pair, false);
    background.spreads.push_back({feature, deviation});
  }
  return background;
} catch (const Json::exception& error) {
  throw Error("its background is bad: {}", printable(error.what()));
}

}  // namespace schuss
