// Whole numbers may be either. Three things tell them apart: the column's name, the shape of their
// histogram, and whether rows with neighbouring labels have similar features.
#include "schuss/preprocess/task_guess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "schuss/base/limits.h"
#include "schuss/data/columns.h"
#include "schuss/preprocess/column_names.h"
#include "schuss/preprocess/evidence.h"
#include "schuss/preprocess/table/number_sample.h"
#include "schuss/preprocess/text/name_table.h"

namespace schuss {
namespace {

// Under this many values, classes lose little even if the labels are amounts.
constexpr std::size_t kLeastAmounts = 5;
// Even grades, such as digits or months, up to this many; and classes without evidence up to that.
constexpr std::size_t kMostGrades = 12;
constexpr std::size_t kFewClasses = 20;
constexpr std::size_t kMostUnnamedClasses = 1000;

// Five evenly spaced means have a smoothness of 0.75, and means in a random order about 0.
constexpr double kSmooth = 0.55;
constexpr double kVerySmooth = 0.85;
constexpr double kJumbled = 0.25;

// The shape of the histogram of labels that are whole numbers.
struct LabelShape {
  bool regular;     // The values fill at least half of an even grid.
  bool from_start;  // That grid counts up from -1, 0 or 1.
  bool even;        // No value is rare.
  bool tapering;    // There is one peak and a thin tail, as counts and ages have.
  bool like_codes;  // All have as many digits, three or more, and are no round numbers.

  LabelShape(const LabelCounts& counts, std::size_t rows) {
    const double first = counts.begin()->first;
    const double last = counts.rbegin()->first;
    std::uint64_t step = 0;
    std::vector<double> heights;
    for (const auto& [value, count] : counts) {
      step = std::gcd(step, static_cast<std::uint64_t>(std::min(value - first, 1e18)));
      heights.push_back(static_cast<double>(count));
    }
    const auto size = static_cast<double>(heights.size());
    const double rare = static_cast<double>(rows) / size / 4;
    regular = (last - first) / static_cast<double>(step) < 2 * size;
    from_start = regular && step == 1 && std::abs(first) <= 1;
    even = std::ranges::min(heights) >= std::max(5.0, rare);
    const auto peak = std::ranges::max_element(heights);
    tapering = std::min(heights.front(), heights.back()) < rare && falls(peak, heights.end()) &&
               falls(std::reverse_iterator(peak + 1), heights.rend());
    like_codes = first >= 100 && step % 5 != 0 &&
                 std::floor(std::log10(first)) == std::floor(std::log10(last));
  }

  // Whether no height rises above an earlier one by more than chance.
  static bool falls(auto height, auto end) {
    for (double least = *height; height != end; least = std::min(least, *height++)) {
      if (*height - least > 3.5 * std::sqrt(*height + least)) return false;
    }
    return true;
  }
};

// A few numbers for each row, as [number][row]. Sparse columns and categories are hashed into some.
std::vector<std::vector<double>> sketch_features(const Dataset& data,
                                                 std::span<const RowIndex> rows) {
  constexpr std::size_t kMostColumns = 64;
  constexpr std::size_t kForCategory = 4;
  const auto* sparse = std::get_if<SparseMatrix>(&data.features);
  const auto* dense = std::get_if<DenseMatrix>(&data.features);
  const auto* table = std::get_if<Table>(&data.features);
  std::vector<std::vector<double>> sketch;
  const auto add = [&](const auto& value_of) {
    std::ranges::transform(rows, std::back_inserter(sketch.emplace_back()), value_of);
  };
  if (sparse != nullptr) {
    sketch.assign(std::min(sparse->columns, kMostColumns), std::vector<double>(rows.size()));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t k = sparse->starts[rows[i]]; k < sparse->starts[rows[i] + 1]; ++k)
        sketch[sparse->indices[k] % kMostColumns][i] += sparse->value(k);
    }
  }
  const std::size_t columns = dense != nullptr || table != nullptr ? columns_in(data) : 0;
  for (std::size_t i = 0; i < columns; i += divide_up(columns, kMostColumns)) {
    if (dense != nullptr) {
      add([&](RowIndex row) { return dense->at(row, i); });
      continue;
    }
    const Column& column = table->columns[i];
    if (!column.numbers.empty()) add([&](RowIndex row) { return column.numbers[row]; });
    for (std::size_t bit = 0; column.has_texts() && bit < kForCategory; ++bit) {
      add([&](RowIndex row) {
        return NameKey(column.texts[row]).value * 0x9e3779b97f4a7c15 >> (63 - bit) & 1;
      });
    }
  }
  return sketch;
}

std::optional<GroupOrder> order_of_labels(const Labels& labels, const Dataset& data,
                                          std::span<const RowIndex> rows) {
  const std::vector<RowIndex> sample = spread_sample(rows, 4000);
  std::vector<double> values;
  values.reserve(sample.size());
  for (const RowIndex row : sample) values.push_back(labels.values[row]);
  return Evidence(sketch_features(data, sample)).order_of(RowGroups::by_value(values));
}

TaskGuess weigh_shape_and_order(const LabelShape& shape, std::size_t distinct,
                                std::optional<GroupOrder> order) {
  using enum Task;
  const bool smooth = order && order->smoothness > kSmooth;
  // The commonest counts often differ in kind, as none does from one. So to outweigh a tapering
  // histogram, most neighbours must differ.
  const bool jumbled =
      order && order->smoothness < kJumbled && (!shape.tapering || order->steps > 2.0 / 3);
  if (distinct < kLeastAmounts) {
    return {kClassification, !shape.from_start || (distinct > 3 && (smooth || shape.tapering))};
  }
  if (jumbled) return {kClassification, !shape.from_start || shape.tapering};
  const bool few = distinct <= kFewClasses;
  bool amounts = shape.tapering || (!few && !shape.even);
  if (shape.from_start) {
    // Related classes are often numbered side by side, which makes even codes somewhat smooth.
    amounts = amounts || (smooth && order->smoothness > kVerySmooth && distinct > kMostGrades);
  } else if (shape.regular || !shape.even || !shape.like_codes) {
    amounts = amounts || smooth || shape.regular || !few;
  }
  if (amounts) return {kRegression, few || (!smooth && !shape.tapering)};
  return {kClassification, smooth || !shape.from_start};
}

}  // namespace

LabelCounts count_labels(const Labels& labels, std::span<const RowIndex> rows, std::size_t most) {
  std::array<std::size_t, 256> small{};  // For -1 .. 254, which spares most rows a search.
  LabelCounts counts;
  for (const RowIndex row : rows) {
    const double value = labels.values[row];
    if (value >= -1 && value < 255 && value == static_cast<int>(value)) {
      ++small[static_cast<int>(value) + 1];
    } else if (++counts[value] == 1 && counts.size() > most) {
      break;
    }
  }
  for (std::size_t i = 0; i < small.size(); ++i) {
    if (small[i] > 0) counts[static_cast<double>(i) - 1] = small[i];
  }
  return counts;
}

TaskGuess guess_task(const Labels& labels, const Dataset& data, std::span<const RowIndex> rows) {
  using enum Task;
  const bool named_class = is_named_like_a_class(labels.name);
  const std::size_t most = named_class ? limits::kClasses : kMostUnnamedClasses;
  const LabelCounts counts = count_labels(labels, rows, most);
  const std::size_t distinct = counts.size();
  if (distinct <= 2) return {kClassification};
  const auto is_whole = [](const auto& entry) { return entry.first == std::floor(entry.first); };
  if (distinct > most || !std::ranges::all_of(counts, is_whole)) return {kRegression};
  if (named_class && 10 * distinct <= 9 * rows.size()) return {kClassification};
  const LabelShape shape(counts, rows.size());
  if (is_named_like_an_amount(labels.name)) {
    // A name such as sales_region has a word for an amount, so the features may overrule it.
    const bool like_codes = shape.from_start && shape.even;
    const std::optional<GroupOrder> order = 2 * distinct > rows.size() || shape.tapering
                                                ? std::nullopt
                                                : order_of_labels(labels, data, rows);
    if (order && order->smoothness < (like_codes && distinct >= kLeastAmounts ? kSmooth : kJumbled))
      return {kClassification, true};
    return {kRegression, like_codes || distinct < kLeastAmounts};
  }
  if (std::holds_alternative<Images>(data.features) && shape.from_start &&
      10 * distinct <= 9 * rows.size()) {
    return {kClassification, shape.tapering};
  }
  if (2 * distinct > rows.size()) return {kRegression, shape.from_start && distinct < rows.size()};
  return weigh_shape_and_order(shape, distinct, order_of_labels(labels, data, rows));
}

}  // namespace schuss
