// Parses blocks of a table's rows into columns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/io/table/row_parser.h"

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
  void parse(std::span<char> text);

  std::size_t rows() const { return rows_.size(); }
  std::span<const SkippedRow> skipped() const { return rows_.skipped(); }
  /// These take a place in `wanted`.
  void copy_numbers(std::size_t column, double* out) const;
  const BlockTexts& texts(std::size_t column) const { return texts_[column]; }

 private:
  void check_weights(std::size_t column) const;
  void gather_texts(WantedColumn column, BlockTexts& texts);
  void append_entry(std::size_t cell, WantedColumn::Form form, std::string& out) const;

  const TableHead& head_;
  std::span<const WantedColumn> wanted_;
  std::vector<std::size_t> number_places_;  ///< For each wanted column, among a row's numbers.
  RowParser rows_;
  std::vector<BlockTexts> texts_;
  std::vector<std::string_view> spellings_;  ///< For each entry of the column being gathered.
  std::vector<std::uint32_t> recent_;        ///< By hash, the entry that last had it.
};

}  // namespace schuss
