// CSV, TSV and space-separated tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/io/appender.h"
#include "schuss/io/table/layout.h"
#include "schuss/io/table/parser.h"
#include "schuss/io/table/totals.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

/// Gathers the rows of one file or several, whose columns may come in different orders.
class TableReader {
 public:
  /// As for read_dataset. `options` must outlive the reader.
  TableReader(const ReadOptions& options, const FileLayout* trained);

  void read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces = nullptr);
  /// The rows read since the last call.
  Dataset take(ThreadPool& pool, bool are_last);

 private:
  class Worker;

  /// A column being gathered, for a field of the layout or else for the id.
  struct Sink {
    std::optional<std::size_t> field;
    WantedColumn::Form form;
    Appender<double> numbers;
    Appender<std::uint32_t> codes;
    Appender<std::uint64_t> ends;
    Appender<char> bytes;
  };

  void open_sinks(const TableHead& head, std::span<const std::optional<std::size_t>> places);
  std::vector<Column> close_sinks(ThreadPool& pool);

  const ReadOptions& options_;
  /// Predictions, and labels from another file, match rows by their places. A row with every value
  /// missing must then stay.
  bool rows_go_by_place_;
  bool may_doubt_labels_;  ///< A notice says so once, and only of training data.
  TotalsFinder totals_;
  bool striped_ = false;
  ChosenLayout chosen_;
  std::vector<Sink> sinks_;
  std::string file_;  ///< The last to be read.
  std::size_t files_ = 0;
  std::size_t rows_ = 0;
  std::size_t skipped_totals_ = 0;  ///< A notice names only the first.
  std::string id_name_;
  std::vector<std::string> notices_;
};

}  // namespace schuss
