// Finds the rows of data in a block of a table or a log, and the numbers in them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/io/table/column_decimals.h"
#include "schuss/io/table/head.h"

namespace schuss {

/// What becomes of a row with the wrong number of cells, an unclosed quote, or a word for a number.
enum class BadRows {
  kRefuse,  ///< It throws BadText, as suits a table that can be mended.
  kSkip,    ///< It is listed, and costs only itself. For a log, where each row is one line.
};

struct SkippedRow {
  std::size_t offset;
  std::string fault;  ///< Empty if the row holds totals.
};

/// It passes over repeats of the header, and over totals that cannot be data. Results last until
/// the next block.
class RowParser {
 public:
  /// `numbers` are the columns that must hold numbers. A column that is only `tried` follows them,
  /// with NaN for any cell that is no plain decimal. The head must outlive the parser.
  RowParser(const TableHead& head, BadRows policy, std::vector<std::size_t> numbers,
            std::optional<std::size_t> tried = {});

  /// `text` is as for BlockWorker::parse. Lines with an unclosed quote may be blanked.
  void parse(std::span<char> text);

  std::size_t size() const { return firsts_.size(); }
  const Cells& cells() const { return cells_; }
  std::uint32_t first_cell(std::size_t row) const { return firsts_[row]; }
  std::size_t numbers_in_row() const { return columns_.size(); }
  /// NaN where missing.
  const double* numbers(std::size_t row) const { return numbers_ + row * columns_.size(); }
  /// In the order of the text.
  std::span<const SkippedRow> skipped() const { return skipped_; }

 private:
  void split_lines(std::span<char> text);
  void find_rows();
  void read_numbers();
  bool mend_numbers(std::uint32_t first, double* numbers);
  bool repeats_header(Cells::Row row) const;
  bool holds_totals(Cells::Row row) const;
  bool starts_summary(std::span<const Cells::Row> rows) const;
  std::size_t extent(Cells::Row row, std::size_t least) const;
  void reject(Cells::Row row, const BadText& fault);

  const TableHead& head_;
  BadRows policy_;
  std::size_t required_;  // So many of the columns must hold numbers.
  std::vector<std::size_t> columns_;
  std::vector<double> missing_numbers_;
  bool header_would_pass_;  // No number that is wanted would show a repeat of it.
  Cells cells_;
  ColumnDecimals decimals_;
  std::vector<std::uint32_t> firsts_;
  double* numbers_ = nullptr;
  std::vector<SkippedRow> skipped_;
};

}  // namespace schuss
