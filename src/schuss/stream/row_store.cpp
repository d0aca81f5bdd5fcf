#include "schuss/stream/row_store.h"

#include <algorithm>
#include <bit>

#include "schuss/io/packed_rows.h"

namespace schuss {
namespace {

double working_bytes_per_row(const Dataset& data) {
  return static_cast<double>(footprint_of(data).working) / static_cast<double>(data.rows());
}

// Where each row's entries or tokens start, if rows differ in length.
std::span<const std::uint64_t> item_starts(const Dataset& data) {
  if (const auto* matrix = std::get_if<SparseMatrix>(&data.features)) return matrix->starts;
  if (const auto* sentences = std::get_if<Sentences>(&data.features)) return sentences->starts;
  return {};
}

}  // namespace

void RowStore::add(RowRun rows) {
  if (rows.count == 0) return;
  rows_ += rows.count;
  held_bytes_ += working_bytes_per_row(*rows.data) * static_cast<double>(rows.count);
  held_.push_back(std::move(rows));
  if (!file_ && held_bytes_ > static_cast<double>(whole_bytes_)) {
    file_ = std::make_unique<TemporaryFile>();
    return write_blocks(std::exchange(held_, {}));
  }
  if (!file_) return;
  if (writing_.valid()) writing_.get();
  writing_ =
      std::async(std::launch::async, &RowStore::write_blocks, this, std::exchange(held_, {}));
}

void RowStore::close(const RowRun& pattern) {
  pattern_ = whole_run(gather_rows({{pattern.data, 0, 0}}));
  if (writing_.valid()) writing_.get();
  if (file_) return write_open_block();
  held_.insert(held_.begin(), pattern_);
  whole_ = gather_rows(std::exchange(held_, {}));
}

std::size_t RowStore::bytes_on_disk() const {
  return blocks_.empty() ? 0 : blocks_.back().extent.offset + blocks_.back().extent.size;
}

// Blocks end where the rows' own lengths say, and not where pieces do, which would follow the
// memory that happens to be free. Rounding the size of an item keeps that from changing with the
// piece.
void RowStore::write_blocks(std::vector<RowRun> runs) {
  const double block_bytes = 1.5 * static_cast<double>(window_bytes_) / kBlocksInWindow;
  for (RowRun& run : runs) {
    const auto items_before = [starts = item_starts(*run.data)](std::size_t row) {
      return row + (starts.empty() ? 0 : starts[row]);
    };
    const auto item_bytes = static_cast<double>(
        std::bit_ceil(footprint_of(*run.data).working / items_before(run.data->rows())));
    for (std::size_t row = run.first, first = row; row < run.first + run.count;) {
      open_bytes_ += item_bytes * static_cast<double>(items_before(row + 1) - items_before(row));
      if (++row < run.first + run.count && open_bytes_ < block_bytes) continue;
      open_block_.push_back({run.data, first, row - first});
      if (open_bytes_ >= block_bytes) write_open_block();
      first = row;
    }
    run.data.reset();
  }
  // A few rows should not keep a whole piece in memory.
  if (!open_block_.empty()) open_block_ = {whole_run(gather_rows(open_block_))};
}

void RowStore::write_open_block() {
  if (open_block_.empty()) return;
  const Dataset rows =
      open_block_.size() == 1 ? slice_rows(open_block_[0]) : gather_rows(open_block_);
  blocks_.push_back(
      {rows.rows(), footprint_of(rows).working, file_->append(PackedRows(rows).parts())});
  open_block_.clear();
  open_bytes_ = 0;
}

void RowStore::read_ahead(std::span<const Stretch> stretches) const {
  for (const Stretch& stretch : stretches) file_->read_ahead(blocks_[stretch.block].extent);
}

Dataset RowStore::read(std::span<const Stretch> stretches) const {
  std::vector<RowRun> runs = {pattern_};
  for (const auto& [block, first, count] : stretches) {
    runs.push_back({whole_run(unpack_rows(file_->map(blocks_[block].extent))).data, first, count});
  }
  return gather_rows(std::move(runs), windows_.get());
}

}  // namespace schuss
