// A row of units has words above columns of numbers or times, and nothing that could be data. A row
// of data with a stray word has numbers beside that, or values that other rows have too.
#include "schuss/io/table/units_row.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/data/dates.h"

namespace schuss {
namespace {

constexpr std::size_t kMostUnitRows = 3;

bool is_measurement(std::string_view cell) {
  return number_either_way(cell) || parse_date(cell, DateOrder::kDayFirst) ||
         parse_date(cell, DateOrder::kMonthFirst) ||
         DateFormat{DateFormat::kHours}.seconds_of(cell);
}

// These read as numbers, but also stand for a ratio or a scale.
bool is_numeral_unit(std::string_view cell) {
  constexpr std::string_view kNumerals[] = {"1", "(1)", "000", "(000)", "(1000)", "$000", "($000)"};
  return std::ranges::count(kNumerals, cell) > 0;
}

bool holds_units(const FirstRows& table, Cells::Row row, const FirstRows& data) {
  std::size_t words = 0;
  std::size_t numerals = 0;
  for (std::size_t column = 0; column < row.size; ++column) {
    const std::string_view cell = table.cell(row, column);
    if (table.head.is_missing(cell)) continue;
    if (column >= table.width) return false;
    if (is_measurement(cell)) {
      if (!is_numeral_unit(cell)) return false;
      ++numerals;
      continue;
    }
    std::vector<std::string_view> values = data.values(column);
    if (std::ranges::count(values, cell) > 0) return false;
    const auto measured = std::ranges::count_if(values, is_measurement);
    words += measured > 0 && 10 * measured >= 9 * std::ssize(values) ? 1 : 0;
  }
  return words > numerals;
}

}  // namespace

std::size_t count_unit_rows(const FirstRows& table) {
  // Files that were joined have their header and their units again.
  const auto starts_again = [&](Cells::Row row) {
    const auto& header = table.head.header_cells;
    return row.size == header.size() && row.size > 1 &&
           table.cell(row, row.size - 1) == trim_cell(header.back()) &&
           table.cell(row, row.size - 2) == trim_cell(header[row.size - 2]);
  };
  const auto first_part = table.rows.first(std::min(table.rows.size(), kUnitWitnessRows));
  const std::span rows(first_part.begin(), std::ranges::find_if(first_part, starts_again));
  for (std::size_t count = std::min(kMostUnitRows + 1, rows.size()); count-- > 1;) {
    const FirstRows data = {table.cells, rows.subspan(count), table.width, table.head};
    const auto is_units = [&](Cells::Row row) { return holds_units(table, row, data); };
    if (std::ranges::all_of(rows.first(count), is_units)) return count;
  }
  return 0;
}

std::string units_notice(std::string_view file, const TableHead& head) {
  const std::size_t count = head.unit_rows.size();
  const auto is_word = [&](const std::string& cell) { return !head.is_missing(trim_cell(cell)); };
  return fmt::format("{}: skipped {} of units under the header, such as {}", file,
                     count == 1 ? "a row" : fmt::format("{} rows", count),
                     quote(as_utf8(trim_cell(*std::ranges::find_if(head.unit_rows[0], is_word)))));
}

}  // namespace schuss
