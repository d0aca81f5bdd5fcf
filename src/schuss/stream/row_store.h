// One rank's rows, as they were parsed: in memory while they fit, and else in blocks on disk.
#pragma once

#include <future>
#include <memory>
#include <span>
#include <vector>

#include "schuss/data/footprint.h"
#include "schuss/data/row_runs.h"
#include "schuss/io/file/temporary_file.h"

namespace schuss {

class RowStore {
 public:
  static constexpr std::size_t kBlocksInWindow = 64;

  struct Block {
    std::size_t rows;
    std::size_t working_bytes;
    TemporaryFile::Extent extent;
  };
  /// Some rows of one block.
  struct Stretch {
    std::size_t block;
    std::size_t first;
    std::size_t count;
  };

  RowStore(std::size_t whole_bytes, std::size_t window_bytes)
      : whole_bytes_(whole_bytes), window_bytes_(window_bytes) {}

  /// Blocks are written on another thread, so a full disk may show only in the next call.
  void add(RowRun rows);
  /// Ends the adding. All rows then get the name, layout and columns of `pattern`.
  void close(const RowRun& pattern);

  std::size_t rows() const { return rows_; }
  std::size_t window_bytes() const { return window_bytes_; }
  std::size_t bytes_on_disk() const;
  /// All the rows, if they are in memory. If not, there are blocks.
  const Dataset* whole() const { return file_ ? nullptr : &whole_; }
  std::span<const Block> blocks() const { return blocks_; }

  void read_ahead(std::span<const Stretch> stretches) const;
  Dataset read(std::span<const Stretch> stretches) const;

 private:
  void write_blocks(std::vector<RowRun> runs);
  void write_open_block();

  std::size_t whole_bytes_;
  std::size_t window_bytes_;
  std::size_t rows_ = 0;
  std::vector<RowRun> held_;
  double held_bytes_ = 0;
  RowRun pattern_;
  Dataset whole_;

  std::unique_ptr<TemporaryFile> file_;
  std::vector<Block> blocks_;
  std::shared_ptr<Recycler> windows_ = std::make_shared<Recycler>();
  std::vector<RowRun> open_block_;
  double open_bytes_ = 0;
  std::future<void> writing_;  // Last, so that it ends before what it uses.
};

}  // namespace schuss
