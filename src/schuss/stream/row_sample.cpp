#include "schuss/stream/row_sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "schuss/base/limits.h"
#include "schuss/data/columns.h"
#include "schuss/io/packed_rows.h"

namespace schuss {

// The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
std::uint32_t draw_for_row(std::uint64_t key, std::size_t row) {
  std::uint64_t x = key + (row + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return static_cast<std::uint32_t>(x >> 32);
}

void RowSample::expect(std::size_t bytes) {
  bytes_ += bytes;
  const int before = halvings_;
  while (bytes_ >> halvings_ > room_ && halvings_ < 32) ++halvings_;
  if (halvings_ == before) return;
  for (Part& part : parts_) thin(part);
  std::erase_if(parts_, [](const Part& part) { return part.numbers.empty(); });
}

void RowSample::offer(const RowRun& piece, std::size_t first) {
  const RowRun none = {piece.data, 0, 0};
  pattern_ = whole_run(gather_rows({pattern_.data ? pattern_ : none, none}));
  if (piece.count == 0) return;
  if (piece.data->labels && follows_labels_) note_new_labels(*piece.data, first);
  note_varying_columns(*piece.data, first);
  Part part = {piece, std::vector<RowIndex>(piece.count)};
  std::iota(part.numbers.begin(), part.numbers.end(), first);
  if (halvings_ > 0) thin(part);
  if (!part.numbers.empty()) parts_.push_back(std::move(part));
}

bool RowSample::stays(RowIndex number) const {
  return std::uint64_t{draw_for_row(0, number)} << halvings_ >> 32 == 0 || is_landmark(number);
}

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

// Wider data is left alone, since a row for each column would crowd the sample. If it is sparse, it
// keeps all its columns anyway.
void RowSample::note_varying_columns(const Dataset& piece, std::size_t first) {
  constexpr std::size_t kMostColumns = 1024;
  const auto* sparse = std::get_if<SparseMatrix>(&piece.features);
  const auto* dense = std::get_if<DenseMatrix>(&piece.features);
  const auto* table = std::get_if<Table>(&piece.features);
  if ((!sparse && !dense && !table) || columns_in(piece) > kMostColumns) return;
  columns_.resize(std::max(columns_.size(), columns_in(piece)));
  const auto see = [&](ColumnWatch& column, std::size_t row, double value) {
    if (std::isnan(value) || value == column.first_value) return;
    column = {value, column.first_value.has_value()};
    kept_.insert(static_cast<RowIndex>(first + row));
  };
  for (std::size_t row = 0; sparse && row < sparse->rows; ++row) {
    for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
      ColumnWatch& column = columns_[sparse->indices[k]];
      if (!column.varies) see(column, row, sparse->values[k]);
    }
  }
  for (std::size_t i = 0; !sparse && i < columns_in(piece); ++i) {
    const std::size_t rows = dense ? dense->rows : table->columns[i].numbers.size();
    for (std::size_t row = 0; row < rows && !columns_[i].varies; ++row) {
      see(columns_[i], row,
          dense ? dense->values[row * dense->columns + i] : table->columns[i].numbers[row]);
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
