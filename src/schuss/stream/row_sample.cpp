#include "schuss/stream/row_sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "schuss/base/limits.h"
#include "schuss/data/columns.h"
#include "schuss/data/population.h"
#include "schuss/io/packed_rows.h"

namespace schuss {

bool SampleBar::expect(std::size_t amount) {
  total_ += amount;
  const int before = halvings_;
  while (total_ >> halvings_ > room_ && halvings_ < 32) ++halvings_;
  return halvings_ != before;
}

void RowSample::expect(std::size_t bytes) {
  if (!bar_.expect(bytes)) return;
  for (Part& part : parts_) thin(part);
  std::erase_if(parts_, [](const Part& part) { return part.numbers.empty(); });
}

void RowSample::offer(const RowRun& piece, std::size_t first) {
  const RowRun none = {piece.data, 0, 0};
  pattern_ = whole_run(gather_rows({pattern_.data ? pattern_ : none, none}));
  if (piece.count == 0) return;
  if (piece.data->labels && follows_labels_) note_new_labels(*piece.data, first);
  note_outliers(*piece.data, first);
  Part part = {piece, std::vector<RowIndex>(piece.count)};
  std::iota(part.numbers.begin(), part.numbers.end(), first);
  if (!bar_.admits_all()) thin(part);
  if (!part.numbers.empty()) parts_.push_back(std::move(part));
}

bool RowSample::stays(RowIndex number) const { return bar_.admits(number) || is_landmark(number); }

void RowSample::thin(Part& part) const {
  std::vector<RowRun> runs = {{part.rows.data, 0, 0}};
  std::vector<RowIndex> numbers;
  auto next_kept = kept_.lower_bound(part.numbers.front());
  for (std::size_t row = 0; row < part.numbers.size(); ++row) {
    const RowIndex number = part.numbers[row];
    const bool is_kept = next_kept != kept_.end() && *next_kept == number;
    if (is_kept) ++next_kept;
    if (!is_kept && !stays(number)) continue;
    append_row(runs, part.rows.data, row);
    numbers.push_back(number);
  }
  part = {whole_run(gather_rows(std::move(runs))), std::move(numbers)};
}

void RowSample::note_new_labels(const Dataset& piece, std::size_t first) {
  constexpr std::size_t kMostCodes = 1024;  // More distinct numbers are never taken for classes.
  const Labels& labels = *piece.labels;
  const auto* sentences = std::get_if<Sentences>(&piece.features);
  std::vector<bool> name_met(labels.names.size());
  double recent[2] = {std::nan(""), std::nan("")};
  for (std::size_t i = 0; i < labels.values.size() && follows_labels_; ++i) {
    const double value = labels.values[i];
    if (value == recent[0] || value == recent[1] || std::isnan(value)) continue;
    recent[1] = std::exchange(recent[0], value);
    if (labels.names.empty()) {
      if (!numbers_seen_.insert(value).second) continue;
    } else {
      const auto code = static_cast<std::size_t>(value);
      if (name_met[code]) continue;
      name_met[code] = true;
      if (!names_seen_.insert(labels.names[code]).second) continue;
    }
    const std::size_t row = sentences == nullptr ? i
                                                 : std::ranges::upper_bound(sentences->starts, i) -
                                                       sentences->starts.begin() - 1;
    kept_.insert(static_cast<RowIndex>(first + row));
    const bool measures = numbers_seen_.size() > (value == std::floor(value) ? kMostCodes : 2);
    follows_labels_ = numbers_seen_.size() + names_seen_.size() <= limits::kClasses &&
                      (labels_are_classes_ || !measures);
  }
}

bool RowSample::RangeWatch::widen(double value) {
  if (std::isinf(value)) return false;
  least = std::min(least, value);
  greatest = std::max(greatest, value);
  low = least - (greatest - least);
  high = greatest + (greatest - least);
  return true;
}

// Wide data's columns are not watched one by one, since a row for each would crowd the sample.
void RowSample::note_outliers(const Dataset& piece, std::size_t first) {
  const auto see = [&](RangeWatch& watch, std::size_t row, double value) {
    if (watch.is_widened_by(value)) kept_.insert(static_cast<RowIndex>(first + row));
  };
  const auto see_all = [&](RangeWatch& watch, const auto& values) {
    for (std::size_t row = 0; row < values.size(); ++row) see(watch, row, values[row]);
  };
  if (std::holds_alternative<Sentences>(piece.features)) return;
  if (piece.labels && piece.labels->names.empty()) see_all(label_range_, piece.labels->values);
  see_all(weight_range_, piece.weights);
  if (std::holds_alternative<Images>(piece.features)) return;

  const auto* sparse = std::get_if<SparseMatrix>(&piece.features);
  const std::size_t columns = columns_in(piece);
  if (columns > Population::kWatchedColumns) {
    if (sparse != nullptr) note_huge_entries(*sparse, first);
    return;
  }
  columns_.resize(std::max(columns_.size(), columns));
  if (sparse != nullptr) {
    for (std::size_t row = 0; row < sparse->rows; ++row) {
      for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k)
        see(columns_[sparse->indices[k]], row, sparse->value(k));
    }
  } else if (const auto* dense = std::get_if<DenseMatrix>(&piece.features)) {
    for (std::size_t row = 0; row < dense->rows; ++row) {
      for (std::size_t i = 0; i < columns; ++i) see(columns_[i], row, dense->at(row, i));
    }
  } else {
    for (std::size_t i = 0; i < columns; ++i)
      see_all(columns_[i], std::get<Table>(piece.features).columns[i].numbers);
  }
}

void RowSample::note_huge_entries(const SparseMatrix& matrix, std::size_t first) {
  if (!any_beyond(matrix.values, 2 * largest_entry_)) return;
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
      if (std::abs(matrix.values[k]) <= 2 * largest_entry_) continue;
      largest_entry_ = std::abs(matrix.values[k]);
      kept_.insert(static_cast<RowIndex>(first + row));
    }
  }
}

Sample RowSample::finish(Communicator& ranks) && {
  Sample own;
  std::vector<RowRun> runs = {pattern_};
  for (Part& part : std::exchange(parts_, {})) {
    runs.push_back(std::move(part.rows));
    own.numbers.insert(own.numbers.end(), part.numbers.begin(), part.numbers.end());
  }
  if (pattern_.data) own.rows = whole_run(gather_rows(std::move(runs)));
  if (ranks.size() == 1) return own;

  auto packed = ranks.gather(own.rows.data ? PackedRows(*std::exchange(own.rows.data, {})).joined()
                                           : Buffer<std::byte>());
  const auto numbers = ranks.gather(std::as_bytes(std::span(own.numbers)));
  std::vector<std::tuple<RowIndex, std::size_t, std::size_t>> order;  // Number, source and row.
  runs.clear();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (packed[rank].empty()) continue;
    const RowRun theirs = whole_run(unpack_rows(std::exchange(packed[rank], {})));
    const auto* number = reinterpret_cast<const RowIndex*>(numbers[rank].data());
    for (std::size_t row = 0; row < theirs.count; ++row) {
      order.emplace_back(number[row], runs.size(), row);
    }
    runs.push_back({theirs.data, 0, 0});
  }
  if (runs.empty()) return {};
  std::ranges::sort(order);
  Sample all;
  for (const auto& [number, source, row] : order) {
    append_row(runs, std::shared_ptr(runs[source].data), row);
    all.numbers.push_back(number);
  }
  all.rows = whole_run(gather_rows(std::move(runs)));
  return all;
}

}  // namespace schuss
