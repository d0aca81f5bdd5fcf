#include "schuss/pipeline/validation/splitter.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/pipeline/validation/split_columns.h"

namespace schuss {
namespace {

// One list of rows for each number that some of `rows` have, in the order of the numbers.
std::vector<std::vector<RowIndex>> rows_by(std::span<const std::uint32_t> numbers,
                                           std::span<const RowIndex> rows) {
  std::vector<std::vector<RowIndex>> lists(numbers.size());
  for (const RowIndex row : rows) lists[numbers[row]].push_back(row);
  std::erase_if(lists, [](const auto& list) { return list.empty(); });
  return lists;
}

void append(std::span<const RowIndex> more, std::vector<RowIndex>& rows) {
  rows.insert(rows.end(), more.begin(), more.end());
}

// Each unit goes to the part with the fewest rows, the largest first.
std::vector<std::vector<RowIndex>> even_parts(std::vector<std::vector<RowIndex>> units,
                                              std::size_t count) {
  const auto size = [](const std::vector<RowIndex>& rows) { return rows.size(); };
  std::ranges::stable_sort(units, std::greater(), size);
  std::vector<std::vector<RowIndex>> parts(count);
  for (const auto& unit : units) append(unit, *std::ranges::min_element(parts, {}, size));
  return parts;
}

// Runs of units, none empty, that end as near as they can to equal shares of the rows.
std::vector<std::vector<RowIndex>> periods(std::span<const std::vector<RowIndex>> units,
                                           std::size_t rows, std::size_t count) {
  std::vector<std::vector<RowIndex>> parts(count);
  std::size_t part = 0;
  std::size_t before = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const bool is_past = (2 * before + units[i].size()) * count > 2 * rows * (part + 1);
    const bool is_needed_later = units.size() - i < count - part;
    if (!parts[part].empty() && (is_past || is_needed_later)) ++part;
    append(units[i], parts[part]);
    before += units[i].size();
  }
  return parts;
}

}  // namespace

Splitter::Splitter(const Dataset& data, const TrainOptions& options, ThreadPool& pool)
    : source_(data.source), stratifies_(options.stratify == true), weights_(data.weights) {
  if (data.labels && !std::holds_alternative<Sentences>(data.features))
    labels_ = data.labels->values;
  if (stratifies_ && (options.group || options.split_by)) {
    throw UsageError("--stratify chooses single rows, so it cannot go with --{}",
                     options.group ? "group" : "split-by");
  }
  if (options.group) {
    units_ = groups_ = groups_in(data, *options.group);
    unit_words_ = "groups in " + quote(*options.group);
  }
  if (!options.split_by) return;
  in_order_ = true;
  units_ = times_in(data, options, pool);
  unit_words_ = "distinct values of " + quote(*options.split_by);
}

std::vector<Splitter::Unit> Splitter::units_of(std::span<const RowIndex> rows, std::size_t least,
                                               std::uint64_t seed) const {
  std::vector<Unit> units = rows_by(units_, rows);
  if (units.size() < least) {
    throw Error("{} has too few {} to split: {}, where {} are needed", source_, unit_words_,
                units.size(), least);
  }
  if (!in_order_) Random(seed, Purpose::kHoldOut).shuffle(std::span(units));
  return units;
}

void Splitter::sort_by_label(std::span<RowIndex> rows) const {
  if (labels_.empty()) return;
  std::ranges::stable_sort(
      rows, {}, [&](RowIndex row) { return std::isnan(labels_[row]) ? HUGE_VAL : labels_[row]; });
}

std::vector<RowIndex> Splitter::hold_out_rows(std::vector<RowIndex>& rows, double share,
                                              std::uint64_t seed) const {
  const auto count = static_cast<std::ptrdiff_t>(std::ceil(share * rows.size()));
  Random(seed, Purpose::kHoldOut).shuffle(std::span(rows));
  if (stratifies_ && !labels_.empty()) {
    // The middle row of each of `count` equal runs goes to the end.
    sort_by_label(rows);
    for (std::size_t i = count; i-- > 0;)
      std::swap(rows[(2 * i + 1) * rows.size() / (2 * count)], rows[rows.size() - count + i]);
  }
  std::vector<RowIndex> held(rows.end() - count, rows.end());
  rows.resize(rows.size() - count);
  return held;
}

std::vector<RowIndex> Splitter::hold_out(std::vector<RowIndex>& rows, double share,
                                         std::uint64_t seed) const {
  std::vector<RowIndex> held;
  if (units_.empty()) {
    held = hold_out_rows(rows, share, seed);
  } else if (share > 0) {
    const auto is_idle = [&](RowIndex row) {
      return (!labels_.empty() && std::isnan(labels_[row])) ||
             (!weights_.empty() && weights_[row] == 0);
    };
    std::vector<RowIndex> counted;
    std::ranges::remove_copy_if(rows, std::back_inserter(counted), is_idle);
    std::vector<Unit> units = units_of(counted, 2, seed);
    const double wanted = share * static_cast<double>(counted.size());
    const auto hold = [&](Unit& unit) { append(std::exchange(unit, {}), held); };
    // From the last, each unit that brings the count nearer to what is wanted.
    for (auto unit = units.rbegin(); unit + 1 != units.rend(); ++unit) {
      const bool fits = static_cast<double>(2 * held.size() + unit->size()) <= 2 * wanted;
      if (!fits && in_order_) break;
      if (fits) hold(*unit);
    }
    if (held.empty()) hold(units.back());
    std::erase_if(rows, std::not_fn(is_idle));
    for (const Unit& unit : units) append(unit, rows);
  }
  std::ranges::sort(rows);
  std::ranges::sort(held);
  return held;
}

std::vector<Fold> Splitter::folds(std::span<const RowIndex> rows, std::size_t count,
                                  std::uint64_t seed) const {
  std::vector<std::vector<RowIndex>> parts(count);
  if (in_order_) {
    parts = periods(units_of(rows, count + 1, seed), rows.size(), count + 1);
  } else if (!units_.empty()) {
    parts = even_parts(units_of(rows, count, seed), count);
  } else {
    if (rows.size() < count)
      throw Error("{} has {} rows, too few for {} folds", source_, rows.size(), count);
    std::vector<RowIndex> order(rows.begin(), rows.end());
    Random(seed, Purpose::kHoldOut, 1).shuffle(std::span(order));
    sort_by_label(order);
    for (std::size_t i = 0; i < order.size(); ++i) parts[i % count].push_back(order[i]);
  }

  std::vector<Fold> folds;
  for (std::size_t held = parts.size() - count; held < parts.size(); ++held) {
    Fold& fold = folds.emplace_back();
    for (std::size_t part = 0; part < (in_order_ ? held + 1 : parts.size()); ++part)
      append(parts[part], part == held ? fold.held : fold.train);
    std::ranges::sort(fold.train);
    std::ranges::sort(fold.held);
  }
  return folds;
}

Array<std::uint32_t> Splitter::number_groups(std::span<const RowIndex> rows) const {
  if (groups_.empty()) return {};
  const std::vector<Unit> groups = rows_by(groups_, rows);
  if (groups.size() < 2) return {};
  Buffer<std::uint32_t> numbers(groups_.size());
  for (std::uint32_t number = 0; number < groups.size(); ++number) {
    for (const RowIndex row : groups[number]) numbers[row] = number;
  }
  return numbers;
}

}  // namespace schuss
