// A text on each line. As in fastText's files, words such as __label__sport give its labels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/io/read_options.h"
#include "schuss/io/text/text_blocks.h"

namespace schuss {

/// Whether the input is in this format. Lines without labels count if the model takes a single
/// text, and nothing speaks for a table. Then it waits for the first line only.
bool holds_line_texts(Input& input, const ReadOptions& options, const FileLayout* trained,
                      const Pieces* pieces);

/// As read_blocks, for a row on each line. If the format's pieces are prompt, it hands one over
/// whenever the input pauses and `has_rows`.
void read_lines(Input& input, BlockFormat format, ThreadPool& pool,
                const std::function<bool()>& has_rows);

/// Gathers the rows of one file or several, as a table with one column of text. For predictions,
/// and where lines have no labels, an empty line is a row too.
class LineTextReader {
 public:
  /// `trained` may be null. If it takes no single text, the column is named "text".
  explicit LineTextReader(const FileLayout* trained);

  void read(Input& input, ThreadPool& pool, Pieces* pieces = nullptr);
  /// The rows that have come since the last call.
  Dataset take();

 private:
  class Worker;

  FileLayout layout_;
  bool keeps_empty_lines_ = false;
  bool ends_with_lf_ = false;
  std::string_view label_ends_;  // The characters that end a label.
  Appender<char> bytes_;
  Appender<std::uint64_t> ends_;
  Appender<double> labels_;
  std::unordered_map<std::string, std::uint32_t> codes_;
};

}  // namespace schuss
