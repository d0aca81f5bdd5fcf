// Named columns of numbers, dates and text, as a CSV file or a data frame holds them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// A text for each row, stored as a code into a list of entries. Entries may repeat, so a reader's
/// threads need share no dictionary, and a caller may give each row an entry of its own.
struct Texts {
  Array<std::uint32_t> codes;  ///< For each row.
  Array<std::uint64_t> ends;   ///< For each entry, where it ends in `bytes`.
  Array<char> bytes;           ///< UTF-8. An empty entry is a missing value.

  static Texts from(std::span<const std::string> rows);

  std::size_t entries() const { return ends.size(); }
  std::string_view entry(std::size_t code) const {
    const std::size_t first = code == 0 ? 0 : ends[code - 1];
    return {bytes.data() + first, ends[code] - first};
  }
  std::string_view operator[](std::size_t row) const { return entry(codes[row]); }
};

/// What a column is to be used as. With kAuto, that follows from its values.
enum class ColumnUse { kAuto, kNumber, kDate, kCategory, kText, kIgnore };

/// Holds `numbers` or `texts`, or neither if it is ignored.
struct Column {
  std::string name;
  ColumnUse use = ColumnUse::kAuto;
  Array<double> numbers;  ///< NaN where missing. Dates count seconds from 1970.
  Texts texts;

  bool has_texts() const { return !texts.codes.empty(); }
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns;
};

/// The name of a column that has none. `position` counts from 0, and the name from 1.
std::string default_column_name(std::size_t position);

/// For each of `wanted`, its place in `names`, or names.size() if it has none. Names that are equal
/// match first, and then those that differ only in case, spaces and punctuation.
std::vector<std::size_t> match_names(std::span<const std::string> wanted,
                                     std::span<const std::string> names);

/// What is left of a category or a class without its case and a final full stop.
std::string loose_spelling(std::string_view text);

/// The spelling under which training counts a category or a class. It is loose, except that codes
/// of one or two letters keep their case, which often carries meaning there.
std::string category_key(std::string_view text);

}  // namespace schuss
