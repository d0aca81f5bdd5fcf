// Rows that sum up a table, and are no part of its data.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/table.h"

namespace schuss {

/// Whether a cell is the title of such a row: "Total", "Grand total:" or "Summary".
bool spells_totals(std::string_view cell);
/// The same, and quick to say no, since every row is asked.
inline bool is_totals_title(std::string_view cell) {
  if (cell.size() < 5 || cell.size() > 16) return false;
  const char first = static_cast<char>(cell[0] | 0x20);
  return (first == 't' || first == 'g' || first == 's') && spells_totals(cell);
}

/// nfdump ends with three lines: "Summary", the names of its totals, and their values. This leaves
/// off the first one or two if they end `rows`, so that no block ends among them.
std::string_view without_open_summary(std::string_view rows);

/// For a notice that a row was skipped.
std::string totals_at(std::string_view file, std::size_t line);

enum class LastRow { kData, kDoubtful, kTotals };

/// Says what was done with a last row that is not plainly data.
std::string last_row_notice(std::string_view file, LastRow last);

/// Judges the last row of a table that was read to its end. A title speaks for totals, and so does
/// each number that is the sum of its column. Any other number speaks against, as does a text that
/// other rows have too.
class TotalsFinder {
 public:
  /// Takes the next rows.
  void add(std::span<const Column> columns, std::size_t rows, bool are_last);

  LastRow last_row() const;
  /// For a reader that has seen only some of the rows.
  bool could_be_totals() const;

 private:
  struct Tally {
    double last = 0;
    double sum = 0;  ///< Of the values before the last, as are the next.
    double largest = 0;
    std::size_t count = 0;
  };

  void weigh_texts(std::span<const Column> columns);

  std::size_t rows_ = 0;
  std::vector<Tally> tallies_;
  bool has_title_ = false;
  std::size_t usual_texts_ = 0;
};

}  // namespace schuss
