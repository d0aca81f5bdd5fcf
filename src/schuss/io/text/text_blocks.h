// Cuts a text file into blocks of whole rows, which threads parse side by side. Every text format
// is read this way, from a file, a pipe or a log that is still growing.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "schuss/base/limits.h"
#include "schuss/base/thread_pool.h"
#include "schuss/io/appender.h"
#include "schuss/io/file/input.h"
#include "schuss/io/pieces.h"
#include "schuss/io/text/text_lines.h"

namespace schuss {

/// One thread's part in reading a file. For each of its blocks it gets these calls in turn. Those
/// marked "in order" see one block at a time, in the file's order.
class BlockWorker {
 public:
  virtual ~BlockWorker() = default;
  /// In order. For a format in which a line can change how the lines after it are read.
  virtual void preview(std::span<char> /*text*/) {}
  /// `text` ends in a line end, and has the margins that kernels need. Throws BadText.
  virtual void parse(std::span<char> text) = 0;
  /// Follows the parse of an empty block, which stands for a row that is too long to hold. If it
  /// returns, the row is passed over.
  virtual void skip_row(const BadText& fault) { throw fault; }
  /// In order. Makes room for what was parsed.
  virtual void claim(Forecast& forecast) = 0;
  virtual void store() = 0;
  /// In order, and only if the format `delivers`.
  virtual void deliver() {}

  /// The reader sets these: the first before `parse`, and the second before `claim`.
  std::size_t line_count = 0;
  std::size_t first_line_number = 1;
};

struct BlockFormat {
  /// Bytes and lines before the first row.
  std::size_t skipped_bytes = 0;
  std::size_t skipped_lines = 0;
  /// The length of the whole rows at the start of a text.
  std::function<std::size_t(std::string_view)> whole_rows = whole_lines;
  std::function<std::unique_ptr<BlockWorker>()> make_worker;

  Pieces* pieces = nullptr;  ///< With its `cut` set.
  /// For a text that starts anywhere, the length up to the first place where a row starts, or 0.
  std::function<std::size_t(std::string_view)> until_row = first_line;
  std::size_t row_bytes = limits::kRowBytes;  ///< The longest row.
  bool delivers = false;                      ///< Not together with `pieces`.
};

/// Holds one block for each thread, whatever the file's size. Of several faults, it reports the
/// one in the earliest block.
///
/// Its calls take the file's bytes in turn, from the first row on. Each returns when the workers
/// have had every row that is whole.
class BlockReader {
 public:
  BlockReader(std::string file, BlockFormat format, ThreadPool& pool);
  ~BlockReader();

  void take(std::string_view bytes);
  /// Takes the bytes between two offsets, or as many as there are. Returns their number.
  std::size_t take(const Input::ReadAt& read_at, std::size_t start, std::size_t end);
  /// The last row is whole, though its line may have no end.
  void finish();
  /// The next line to start has the number 1.
  void restart_lines();

 private:
  class Pipeline;
  friend void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool);

  std::unique_ptr<Pipeline> pipeline_;
};

/// The same for the whole of a file.
void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool);

}  // namespace schuss
