// Cuts a text file into blocks of whole rows, which threads parse side by side.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "schuss/base/error.h"
#include "schuss/base/thread_pool.h"
#include "schuss/io/appender.h"
#include "schuss/io/file/input.h"
#include "schuss/io/pieces.h"

namespace schuss {

/// A fault at an offset into a block. Whoever cut the block knows the file and the line.
class BadText : public Error {
 public:
  template <class... Args>
  BadText(std::size_t offset, fmt::format_string<Args...> message, Args&&... args)
      : Error(message, std::forward<Args>(args)...), offset_(offset) {}

  /// With its place, for a block `text` that starts on that `line` of `file`.
  Error located(std::string_view file, std::string_view text, std::size_t line) const;
  std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// The length of the lines that have surely ended. A final CR may yet turn out to start a CRLF.
std::size_t whole_lines(std::string_view text);
/// The length of the first line with one character of its end, or 0 if it has none.
std::size_t first_line(std::string_view text);

/// One thread's part in reading a file. For each of its blocks it gets these calls in turn.
class BlockWorker {
 public:
  virtual ~BlockWorker() = default;
  /// `text` ends in a line end, and has the margins that kernels need. Throws BadText.
  virtual void parse(std::span<char> text) = 0;
  /// Makes room for what was parsed. Blocks get this call one at a time, in the file's order.
  virtual void claim(Forecast& forecast) = 0;
  virtual void store() = 0;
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
};

/// Holds one block for each thread, whatever the file's size. Of several faults, it reports the
/// one in the earliest block.
void read_blocks(Input& input, const BlockFormat& format, ThreadPool& pool);

}  // namespace schuss
