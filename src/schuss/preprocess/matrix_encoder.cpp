// Wide, sparse numbers keep their columns and their zeros. One of three things is done to them:
//
//   stored      nothing, for rows that already have length 1, and under --scale none
//   counts      tf-idf, then each row to length 1, for counts such as a document's words
//   magnitudes  each column is divided by a power of two near its typical non-zero, and values
//               beyond 4 then grow only as a logarithm
//
// What is learnt is a small level for each column, which a model file holds as one character.
//
// A column that lies far from 0 for its spread also gets an origin. Among magnitudes, it tells
// little more than whether it is there, so its standardised value is a further feature, after the
// columns. Under --scale none, the column itself is measured from the origin.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/kernels/checks.h"
#include "schuss/preprocess/far_columns.h"
#include "schuss/preprocess/matrix_scaling.h"
#include "schuss/preprocess/occurring_columns.h"
#include "schuss/preprocess/table/column_encoding.h"
#include "schuss/preprocess/table/column_guess.h"

namespace schuss {
namespace {

enum class MatrixRule { kStored, kCounts, kMagnitudes };
constexpr std::array kRuleNames = {"stored", "counts", "magnitudes"};

// Up to this many columns, or from this density on, each column gets an encoding of its own.
constexpr std::size_t kNarrowColumns = 1024;
constexpr double kWideDensity = 0.1;

constexpr char kFirstLevel = '#';
constexpr char kLastLevel = '~';
constexpr int kLevelOfOne = 40;  // For magnitudes, the level that leaves values as they are.

char level_from(double value) {
  return static_cast<char>(kFirstLevel +
                           std::clamp<long>(std::lround(value), 0, kLastLevel - kFirstLevel));
}

float factor_of(MatrixRule rule, char level) {
  const int steps = level - kFirstLevel;
  return rule == MatrixRule::kCounts ? static_cast<float>(steps) / 4
                                     : std::ldexp(1.0F, kLevelOfOne - steps);
}

float softly_bounded(float value) {
  if (std::abs(value) <= kMagnitudeKnee) return value;
  const float size = std::min(std::abs(value), kLargestMagnitude);
  return std::copysign(kMagnitudeKnee + std::log(size - kMagnitudeKnee + 1), value);
}

std::span<const float> values_of(const SparseMatrix& matrix, std::size_t row) {
  return std::span(matrix.values)
      .subspan(matrix.starts[row], matrix.starts[row + 1] - matrix.starts[row]);
}

// A sample shows the lengths, but one huge value outside it would ruin training.
bool has_unit_rows(const SparseMatrix& matrix, std::span<const RowIndex> rows, ThreadPool& pool) {
  const bool sampled = std::ranges::all_of(spread_sample(rows, 2000), [&](RowIndex row) {
    double squares = 0;
    for (const float value : values_of(matrix, row)) squares += double{value} * value;
    return squares == 0 || std::abs(squares - 1) < 0.02;
  });
  if (!sampled) return false;
  std::atomic<bool> huge = false;
  pool.run_ranges(rows.size(), 4096, [&](std::size_t first, std::size_t count) {
    const auto is_huge = [&](RowIndex row) {
      return any_beyond(values_of(matrix, row), kMagnitudeKnee);
    };
    if (std::ranges::any_of(rows.subspan(first, count), is_huge)) huge = true;
  });
  return !huge;
}

class MatrixEncoder final : public FeatureEncoder {
 public:
  // `training` has only the `occurring` columns, if those are given.
  MatrixEncoder(const TrainingRows& training, std::optional<OccurringColumns> occurring,
                ThreadPool& pool)
      : columns_(columns_in(training.data)),
        first_index_(training.data.layout.first_index.value_or(1)),
        occurring_(std::move(occurring)) {
    if (columns_ > limits::kFeatures + 1) {
      throw Error("{} has {} features, which is above the limit of {}", training.data.source,
                  with_commas(columns_), with_commas(limits::kFeatures));
    }
    if (const auto* table = std::get_if<Table>(&training.data.features)) {
      std::ranges::transform(table->columns, std::back_inserter(names_), &Column::name);
    }
    if (training.options.scale == "none") {
      if (!training.options.keeps_origin) far_ = find_blurred_columns(training.data, training.rows);
      return;
    }
    const SparseMatrix matrix = as_sparse(training.data, pool);
    if (!has_unit_rows(matrix, training.rows, pool)) learn_levels(matrix, training);
    if (rule_ == MatrixRule::kMagnitudes)
      far_ = find_far_columns(training.data, matrix, training.rows);
  }

  explicit MatrixEncoder(const Json& json)
      : rule_(stored::choice<MatrixRule>(json, "rule", kRuleNames)),
        columns_(stored::count(json, "columns", 1, limits::kFeatures + 1)),
        first_index_(stored::count(json, "first_index", 0, 1)),
        levels_(json.at("levels").get<std::string>()),
        names_(json.at("names").get<std::vector<std::string>>()),
        far_(load_far_columns(json)),
        occurring_(OccurringColumns::load(json)) {
    const auto in_range = [](char level) { return level >= kFirstLevel && level <= kLastLevel; };
    stored::require(levels_.size() == (rule_ == MatrixRule::kStored ? 0 : columns_) &&
                        std::ranges::all_of(levels_, in_range),
                    "levels");
    stored::require(names_.empty() || (names_.size() == columns_ && !occurring_), "names");
    stored::require(far_.empty() || rule_ != MatrixRule::kCounts, "far_columns");
  }

  Examples apply(const Dataset& given, ThreadPool& pool,
                 std::vector<std::string>& /*notices*/) const override {
    Dataset data = in_column_order(given, names_, source_columns());
    if (occurring_) data = occurring_->narrow(std::move(data), pool);
    const auto* dense = std::get_if<DenseMatrix>(&data.features);
    if (dense != nullptr && rule_ == MatrixRule::kStored && far_.empty()) {
      if (dense->largest || kernels::all_usable(dense->values.data(), dense->values.size(), false))
        return {*dense};
      const auto bad =
          std::ranges::count_if(dense->values, [](float x) { return !std::isfinite(x); });
      throw Error("{} has {} values that are NaN or infinite", data.source, with_commas(bad));
    }
    SparseMatrix matrix = as_sparse(data, pool);
    if (rule_ != MatrixRule::kStored) {
      matrix.values = rescaled(matrix, pool);
      matrix.largest.reset();
    }
    matrix.unrounded = {};
    if (far_.empty()) return {std::move(matrix)};
    return {rule_ == MatrixRule::kStored ? from_origins(matrix, data, pool)
                                         : with_far_features(matrix, data, pool)};
  }

  Shape shape() const override {
    return {columns_ + (rule_ == MatrixRule::kStored ? 0 : far_.size())};
  }
  std::size_t source_columns() const override {
    return occurring_ ? occurring_->source_columns : columns_;
  }

  std::vector<double> origins() const override {
    if (rule_ != MatrixRule::kStored || far_.empty()) return {};
    std::vector<double> origins(columns_);
    for (const FarColumn& far : far_) origins[far.column] = far.origin;
    return origins;
  }

  SourceColumn source_column(std::size_t column) const override {
    return {names_.empty() ? matrix_column_name(column, first_index_) : names_.at(column),
            source_columns() > kNarrowColumns ? SourceColumn::kSparse : SourceColumn::kNumber};
  }

  std::size_t column_of(std::size_t feature) const override {
    if (feature >= columns_) feature = far_.at(feature - columns_).column;
    return occurring_ ? occurring_->places[feature] : feature;
  }

  std::string feature_name(std::size_t feature) const override {
    return source_column(column_of(feature)).name + (feature >= columns_ ? ", standardised" : "");
  }

  std::vector<std::string> summary() const override {
    constexpr std::array kTreatments = {
        "numbers, as stored", "counts, weighted by tf-idf, with each row scaled to length 1",
        "numbers, each column scaled by its typical size"};
    std::vector<std::string> lines = {fmt::format("{} features: {}", with_commas(columns_),
                                                  kTreatments[static_cast<std::size_t>(rule_)])};
    if (occurring_)
      lines[0] += fmt::format("; they are those of {} that occur", with_commas(source_columns()));
    if (far_.empty()) return lines;
    lines.push_back(fmt::format(
        "{}{}: far from 0, and so {}", printable(feature_name(far_[0].column)),
        far_.size() > 1 ? fmt::format(" and {} more", with_commas(far_.size() - 1)) : "",
        rule_ == MatrixRule::kStored ? "measured from an origin" : "standardised as well"));
    return lines;
  }

  Json to_json() const override {
    Json json = {{"kind", "matrix"},    {"rule", kRuleNames[static_cast<std::size_t>(rule_)]},
                 {"columns", columns_}, {"first_index", first_index_},
                 {"levels", levels_},   {"names", names_}};
    store_far_columns(far_, json);
    if (occurring_) occurring_->store(json);
    return json;
  }

 private:
  void learn_levels(const SparseMatrix& matrix, const TrainingRows& training) {
    // Each column's level is a byte of the header, and a model that cannot be saved is lost.
    if (constexpr std::size_t kMost = limits::kHeaderBytes / 10 * 9; columns_ > kMost) {
      throw Error("{} has {} features, and at most {} can be scaled; give --scale none",
                  training.data.source, with_commas(columns_), with_commas(kMost));
    }
    // The mean binary exponent of a column's non-zeros is a size that outliers hardly move.
    struct Tally {
      std::int64_t exponents;
      std::uint32_t rows;
    };
    Buffer<Tally> tallies(columns_);
    std::vector<std::uint32_t>
        used;  // Columns with entries. One large index makes millions without.
    bool counts = training.task != Task::kRegression && training.options.scale == "auto";
    for (const RowIndex row : training.rows) {
      for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
        const float value = matrix.values[k];
        if (value == 0) continue;
        Tally& tally = tallies[matrix.indices[k]];
        tally.exponents += static_cast<int>(std::bit_cast<std::uint32_t>(value) >> 23 & 0xff) - 127;
        if (++tally.rows == 1) used.push_back(matrix.indices[k]);
        counts = counts && value > 0 && value < 1e6F &&
                 value == static_cast<float>(static_cast<int>(value));
      }
    }
    // A column that is nearly always there, and large, is a measurement among indicators.
    const auto rows = static_cast<double>(training.rows.size());
    Tally all = {};
    for (const std::uint32_t column : used) {
      const Tally& tally = tallies[column];
      counts =
          counts && (tally.rows < 0.9 * rows || tally.exponents < 4 * std::int64_t{tally.rows});
      all.exponents += tally.exponents / tally.rows;
      ++all.rows;
    }
    rule_ = counts ? MatrixRule::kCounts : MatrixRule::kMagnitudes;
    const auto level_of = [&](const Tally& own) {
      const Tally& tally = own.rows > 0 ? own : all;
      const double exponent = static_cast<double>(tally.exponents) / std::max(tally.rows, 1U);
      // A word that a sample lacks may yet be in the other rows.
      const std::uint32_t seen = std::max(own.rows, training.data.sample_share ? 1U : 0U);
      return level_from(counts ? (seen > 0 ? 4 * inverse_frequency(seen, rows) : 0)
                               : kLevelOfOne + exponent + 0.49);
    };
    levels_.assign(columns_, level_of({}));
    for (const std::uint32_t column : used) levels_[column] = level_of(tallies[column]);
  }

  Buffer<float> rescaled(const SparseMatrix& matrix, ThreadPool& pool) const {
    std::array<float, kLastLevel + 1> factors{};
    for (char level = kFirstLevel; level <= kLastLevel; ++level)
      factors[level] = factor_of(rule_, level);
    Buffer<float> values(matrix.values.size());
    pool.run_ranges(matrix.rows, 1024, [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) {
        double squares = 0;
        for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
          const float value = matrix.values[k];
          const float factor = factors[levels_[matrix.indices[k]]];
          values[k] = rule_ == MatrixRule::kCounts
                          ? std::copysign(damped_count(std::abs(value)), value) * factor
                          : softly_bounded(value * factor);
          squares += values[k] * values[k];
        }
        if (rule_ != MatrixRule::kCounts || squares == 0) continue;
        const auto shrink = static_cast<float>(1 / std::sqrt(squares));
        for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k)
          values[k] *= shrink;
      }
    });
    return values;
  }

  SparseMatrix from_origins(const SparseMatrix& matrix, const Dataset& data,
                            ThreadPool& pool) const {
    const RowWriter write = [&](std::size_t row, std::vector<SparseEntry>& out) {
      std::size_t k = matrix.starts[row];
      const std::size_t end = matrix.starts[row + 1];
      for (const FarColumn& far : far_) {
        for (; k < end && matrix.indices[k] <= far.column; ++k) {
          if (matrix.indices[k] < far.column) out.push_back({matrix.indices[k], matrix.values[k]});
        }
        const double value = number_at(data, row, far.column) - far.origin;
        if (std::isfinite(value)) out.push_back({far.column, static_cast<float>(value)});
      }
      for (; k < end; ++k) out.push_back({matrix.indices[k], matrix.values[k]});
    };
    return build_sparse(matrix.rows, columns_, write, pool);
  }

  SparseMatrix with_far_features(const SparseMatrix& matrix, const Dataset& data,
                                 ThreadPool& pool) const {
    const RowWriter write = [&](std::size_t row, std::vector<SparseEntry>& out) {
      const std::span indices(matrix.indices.data() + matrix.starts[row],
                              matrix.indices.data() + matrix.starts[row + 1]);
      const std::span<const float> values = values_of(matrix, row);
      for (std::size_t i = 0; i < indices.size(); ++i) out.push_back({indices[i], values[i]});
      for (const std::uint32_t index : indices) {
        const auto far = std::ranges::lower_bound(far_, index, {}, &FarColumn::column);
        if (far == far_.end()) break;
        const double value = far->column == index ? number_at(data, row, index) : 0;
        if (value == 0) continue;
        out.push_back({static_cast<std::uint32_t>(columns_ + (far - far_.begin())),
                       softly_bounded(static_cast<float>((value - far->origin) * far->factor))});
      }
    };
    return build_sparse(matrix.rows, shape().size(), write, pool);
  }

  MatrixRule rule_ = MatrixRule::kStored;
  std::size_t columns_;
  std::size_t first_index_;
  std::string levels_;
  std::vector<std::string> names_;  // If the columns came from a table.
  std::vector<FarColumn> far_;
  std::optional<OccurringColumns> occurring_;  // If set, the rest is for these columns alone.
};

bool is_plain_numbers(const Column& column, const TrainingRows& training) {
  return column.use == ColumnUse::kAuto && !column.has_texts() &&
         std::ranges::none_of(training.rows,
                              [&](RowIndex row) { return std::isnan(column.numbers[row]); }) &&
         !is_identifier(column, training);
}

}  // namespace

bool suits_matrix_encoder(const TrainingRows& training, ThreadPool& pool) {
  const Dataset& data = training.data;
  const auto* table = std::get_if<Table>(&data.features);
  const std::size_t columns = columns_in(data);
  if (training.options.scale == "none") {
    if (table != nullptr) return false;
    // Otherwise an origin comes with a column's own encoding, which leaves dense rows dense.
    const bool is_wide =
        columns > kNarrowColumns && std::holds_alternative<SparseMatrix>(data.features);
    return is_wide || training.options.keeps_origin ||
           find_blurred_columns(data, training.rows).empty();
  }
  if (columns <= kNarrowColumns) return false;
  const std::vector<RowIndex> rows = spread_sample(training.rows, 500);
  double filled = 0;
  if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
    for (const RowIndex row : rows) {
      filled +=
          std::ranges::count_if(values_of(*sparse, row), [](float value) { return value != 0; });
    }
  } else {
    const auto is_plain = [&](const Column& column) { return is_plain_numbers(column, training); };
    if (table != nullptr && !std::ranges::all_of(table->columns, is_plain)) return false;
    std::vector<std::size_t> all(columns);
    std::iota(all.begin(), all.end(), 0);
    for (const NumberSample& sample : sample_numbers(data, all, rows, pool))
      filled += sample.values.size();
  }
  return filled < kWideDensity * static_cast<double>(rows.size() * columns);
}

SharedEncoder learn_matrix_encoder(const TrainingRows& training, ThreadPool& pool) {
  std::optional<OccurringColumns> occurring = OccurringColumns::find(training);
  if (!occurring) return std::make_shared<MatrixEncoder>(training, std::nullopt, pool);
  const Dataset data = occurring->narrow(training.data, pool);
  const TrainingRows narrowed = {
      data, training.rows, training.task, training.answers, training.options, training.doubts};
  return std::make_shared<MatrixEncoder>(narrowed, std::move(occurring), pool);
}

std::vector<float> matrix_factors(const Json& json) {
  const auto rule = stored::choice<MatrixRule>(json, "rule", kRuleNames);
  std::vector<float> factors;
  for (const char level : json.at("levels").get<std::string>())
    factors.push_back(factor_of(rule, level));
  return factors;
}

SharedEncoder load_matrix_encoder(const Json& json) {
  return std::make_shared<MatrixEncoder>(json);
}

}  // namespace schuss
