// Works out from its first rows how a table is written.
#pragma once

#include <string>
#include <vector>

#include "schuss/data/layout.h"
#include "schuss/io/read_options.h"
#include "schuss/io/table/cells.h"
#include "schuss/io/text/text_blocks.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

struct TableHead {
  Dialect dialect;
  bool has_header = false;
  /// For each column. They are distinct, and made up where the file gives none.
  std::vector<std::string> names;
  /// The header's cells as they are written, to know it again further down.
  std::vector<std::string> header_cells;
  /// For each column, whether it holds numbers.
  std::vector<bool> numeric;
  /// For each column, whether the first rows have no value in it, and so do not show its kind.
  std::vector<bool> unseen;
  /// For each column, whether it holds codes in capitals, such as EU, among which NA is one more.
  std::vector<bool> coded;
  /// For each column, whether it has numbers that only their text tells in full: percentages, or
  /// true and false.
  std::vector<bool> spelt;
  /// For each column, whether it has integers too long for a double.
  std::vector<bool> long_integers;
  char point = '.';
  std::vector<std::string> missing;  ///< The user's own spellings of a missing value.
  /// What comes before the first row of data.
  std::size_t skipped_bytes = 0;
  std::size_t skipped_lines = 0;
  std::vector<std::string> notices;
};

BadText not_utf8(std::size_t offset);

/// `known` is the layout that the file is expected to have, if there is one.
TableHead read_table_head(const std::string& file, const TextSample& sample,
                          const ReadOptions& options, const FileLayout* known);

}  // namespace schuss
