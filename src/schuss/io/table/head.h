// Works out from its first rows how a table is written.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/data/layout.h"
#include "schuss/io/read_options.h"
#include "schuss/io/table/cells.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

/// What a column's first values show.
struct ColumnFacts {
  bool numeric = false;
  bool unseen = false;  ///< The first rows have no value in it, and so do not show its kind.
  bool coded = false;   ///< It holds codes in capitals, such as EU, among which NA is one more.
  /// It has numbers that only their text tells in full: percentages, or true and false.
  bool spelt = false;
  bool long_integers = false;                      ///< It has some that are too long for a double.
  std::optional<FileLayout::Magnitude> magnitude;  ///< Of its numbers, unless all are 0.
  /// Two of its fractions that differ only in final zeros, as the codes 250.1 and 250.10 do.
  std::vector<std::string> twins;
};

struct TableHead {
  Dialect dialect;
  bool has_header = false;
  /// For each column. They are distinct, and made up where the file gives none.
  std::vector<std::string> names;
  /// The header's cells as they are written, to know it again further down.
  std::vector<std::string> header_cells;
  /// Likewise for each row of units under it.
  std::vector<std::vector<std::string>> unit_rows;
  /// Whether a later row may equal the header and yet be data, as 0,1,2 may.
  bool header_fits_data = false;
  std::vector<ColumnFacts> columns;
  char point = '.';
  std::vector<std::string> missing;  ///< The user's own spellings of a missing value.
  bool has_categories = true;        ///< As in ReadOptions.
  /// What comes before the first row of data.
  std::size_t skipped_bytes = 0;
  std::size_t skipped_lines = 0;
  std::vector<std::string> notices;

  bool repeats_units(const Cells& cells, Cells::Row row) const;

  /// These take cells without space around them.
  bool is_missing(std::string_view cell) const;
  /// NaN if the cell is missing, and nothing if it is no number.
  std::optional<double> number_in(std::string_view cell) const;
  /// Says that a cell is no number, and what to do about it.
  std::string not_a_number(std::string_view cell, std::size_t column) const;
  /// The numbers that the user's spellings of a missing value stand for, such as -999.
  std::vector<double> missing_numbers() const;

  /// From the column's first `values` that are not missing.
  ColumnFacts facts_of(std::span<const std::string_view> values) const;
};

BadText not_utf8(std::size_t offset);

/// `known` is the layout that the file is expected to have, if there is one.
TableHead read_table_head(const std::string& file, const TextSample& sample,
                          const ReadOptions& options, const FileLayout* known);

}  // namespace schuss
