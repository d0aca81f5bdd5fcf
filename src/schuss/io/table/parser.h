// Parses blocks of a table's rows into columns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/io/table/cells.h"
#include "schuss/io/table/head.h"

namespace schuss {

/// A column to take from a file.
struct WantedColumn {
  enum class Form { kNumbers, kWeights, kTexts, kClasses, kVerbatim };
  std::size_t position;
  /// Weights are numbers that are present and not negative. Texts may turn out to be numbers,
  /// so they get a point for a decimal comma, which classes do not. Verbatim texts are never
  /// missing.
  Form form;

  bool is_numbers() const { return form == Form::kNumbers || form == Form::kWeights; }
};

/// One block's share of a Texts.
struct BlockTexts {
  std::vector<std::uint32_t> codes;
  std::vector<std::uint32_t> ends;
  std::string bytes;
};

/// Its results last until the next block, and need the block's text no longer.
class TableParser {
 public:
  /// Both must outlive the parser.
  TableParser(const TableHead& head, std::span<const WantedColumn> wanted);

  /// As BlockWorker::parse.
  void parse(std::string_view text);

  std::size_t rows() const { return firsts_.size(); }
  /// These take a place in `wanted`.
  void copy_numbers(std::size_t column, double* out) const;
  const BlockTexts& texts(std::size_t column) const { return texts_[column]; }

 private:
  void find_rows();
  bool repeats_header(Cells::Row row) const;
  void check_numbers(WantedColumn column);
  double unusual_number(std::size_t cell, std::size_t position) const;
  void gather_texts(WantedColumn column, BlockTexts& texts);
  void append_entry(std::size_t cell, WantedColumn::Form form, std::string& out) const;

  const TableHead& head_;
  std::span<const WantedColumn> wanted_;
  std::vector<double> missing_numbers_;
  Cells cells_;
  std::vector<std::uint32_t> firsts_;  ///< The first cell of each row of data.
  Buffer<double> numbers_;             ///< For each cell.
  std::vector<BlockTexts> texts_;
  std::vector<std::string_view> spellings_;  ///< For each entry of the column being gathered.
  std::vector<std::uint32_t> recent_;        ///< By hash, the entry that last had it.
};

}  // namespace schuss
