// Tells whether a table's first row names its columns.
#pragma once

#include "schuss/io/table/first_rows.h"

namespace schuss {

struct HeaderGuess {
  bool is_header = false;
  bool is_doubtful = false;  ///< The other reading is plausible too.
  bool fits_data = false;    ///< Each of its cells is like the values below it.
};

/// `known` is the layout that the file is expected to have, if there is one.
HeaderGuess guess_header(const FirstRows& table, const ReadOptions& options,
                         const FileLayout* known);

/// Whether a word in the first row stands above a column of numbers.
bool names_numbers(const FirstRows& table);

}  // namespace schuss
