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

// A program that numbers the rows, or adds a constant to each, does so for the units too.
bool is_added_to_any_row(std::string_view cell, std::size_t column,
                         std::span<const std::string_view> below) {
  const std::optional<std::uint64_t> number = to_unsigned(cell);
  return below.size() > 2 && (std::ranges::count(below, cell) == std::ssize(below) ||
                              (column == 0 && number && to_unsigned(below[0]) == *number + 1));
}

bool holds_units(const FirstRows& table, Cells::Row row, const FirstRows& data) {
  std::size_t words = 0;
  std::size_t doubtful = 0;
  const std::size_t marks = row.size > table.width && table.cell(row, 0) == "#" ? 1 : 0;
  for (std::size_t column = 0; column + marks < row.size; ++column) {
    const std::string_view cell = table.cell(row, column + marks);
    if (table.head.is_missing(cell)) continue;
    if (column >= table.width) return false;
    const std::vector<std::string_view> values = data.values(column);
    if (is_numeral_unit(cell) || is_added_to_any_row(cell, column, values)) {
      ++doubtful;
    } else if (is_measurement(cell) || std::ranges::count(values, cell) > 0) {
      return false;
    } else {
      const auto measured = std::ranges::count_if(values, is_measurement);
      words += measured > 0 && 10 * measured >= 9 * std::ssize(values) ? 1 : 0;
    }
  }
  return words > doubtful;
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
  const auto is_word = [&](const std::string& cell) {
    return !head.is_missing(trim_cell(cell)) && !is_measurement(trim_cell(cell));
  };
  const std::vector<std::string>& units = head.unit_rows[0];
  const auto word = std::find_if(units.rbegin(), units.rend(), is_word);  // The first may be a #.
  return fmt::format("{}: skipped {} of units under the header, such as {}", file,
                     count == 1 ? "a row" : fmt::format("{} rows", count),
                     quote(as_utf8(trim_cell(*word))));
}

}  // namespace schuss
