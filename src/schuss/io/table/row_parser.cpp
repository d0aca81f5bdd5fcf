#include "schuss/io/table/row_parser.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"
#include "schuss/io/table/totals.h"

namespace schuss {
namespace {

std::vector<std::size_t> followed_by(std::vector<std::size_t> columns,
                                     std::optional<std::size_t> more) {
  if (more) columns.push_back(*more);
  return columns;
}

}  // namespace

RowParser::RowParser(const TableHead& head, BadRows policy, std::vector<std::size_t> numbers,
                     std::optional<std::size_t> tried)
    : head_(head),
      policy_(policy),
      required_(numbers.size()),
      columns_(followed_by(std::move(numbers), tried)),
      missing_numbers_(head.missing_numbers()),
      decimals_(columns_) {
  const auto has_a_word = [&](std::size_t column) {
    return column < head.header_cells.size() && head.header_cells.size() == head.names.size() &&
           !head.number_in(trim_cell(head.header_cells[column]));
  };
  header_would_pass_ = !head.unit_rows.empty() ||
                       (!head.header_cells.empty() &&
                        std::ranges::none_of(std::span(columns_).first(required_), has_a_word));
}

void RowParser::parse(std::span<char> text) {
  skipped_.clear();
  if (policy_ == BadRows::kSkip) {
    split_lines(text);
  } else {
    cells_.split({text.data(), text.size()}, head_.dialect);
  }
  find_rows();
  read_numbers();
  std::ranges::sort(skipped_, {}, &SkippedRow::offset);
}

// A quote that is left open must not take in the lines after it.
void RowParser::split_lines(std::span<char> text) {
  const std::string_view lines(text.data(), text.size());
  const auto blank_line_at = [&](std::size_t offset) {
    const std::size_t start = lines.substr(0, offset).find_last_of("\r\n") + 1;
    skipped_.push_back(
        {start, "a quote is not closed; if quotes are ordinary characters, give --quotes no"});
    std::ranges::fill(text.subspan(start, lines.find_first_of("\r\n", offset) - start), ' ');
  };
  const bool has_quotes = head_.dialect.quotes && lines.find('"') != lines.npos;
  for (std::string_view rest = has_quotes ? lines : ""; !rest.empty();) {
    const std::string_view line = pop_line(rest);
    if (std::ranges::count(line, '"') % 2 == 0) continue;
    if (head_.dialect.whole_rows(std::string(line) + '\n') > 0) continue;
    blank_line_at(line.data() - lines.data());
  }
  for (;;) {
    try {
      return cells_.split(lines, head_.dialect);
    } catch (const BadText& bad) {
      blank_line_at(bad.offset());
    }
  }
}

void RowParser::find_rows() {
  const std::size_t width = head_.names.size();
  const std::span<const Cells::Row> rows = cells_.rows();
  firsts_.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Cells::Row row = rows[i];
    if (is_totals_title(cells_.raw(row.first))) [[unlikely]] {
      // In a table, a row that could be data waits to be judged as the last. A log has no last row.
      const bool is_summary = starts_summary(rows.subspan(i));
      if (is_summary || (policy_ == BadRows::kSkip && holds_totals(row))) {
        skipped_.push_back({cells_.offset(row.first)});
        i += is_summary ? 2 : 0;
        continue;
      }
    }
    if (const std::size_t size = extent(row, width); size != width) [[unlikely]] {
      reject(row, {cells_.offset(row.first),
                   "the row that starts {} has {} cell{}, but the table has {} column{}; mend the "
                   "row, and put quotes round any cell that holds a separator",
                   quote(as_utf8(cells_.raw(row.first))), size, size == 1 ? "" : "s", width,
                   width == 1 ? "" : "s"});
    } else if (!header_would_pass_ || !repeats_header(row)) {
      firsts_.push_back(row.first);
    }
  }
}

// Nearly all cells are plain decimals, so one quick pass over a row tells whether it needs more.
void RowParser::read_numbers() {
  const std::size_t stride = columns_.size();
  numbers_ = decimals_.parse(cells_, firsts_, head_.point);
  std::size_t kept = 0;
  for (std::size_t row = 0; row < firsts_.size(); ++row) {
    double* const numbers = numbers_ + row * stride;
    bool is_plain = true;
    std::size_t i = 0;
    for (; i + 2 <= required_; i += 2) is_plain &= !std::isunordered(numbers[i], numbers[i + 1]);
    if (i < required_) is_plain &= !std::isnan(numbers[i]);
    if (!is_plain && !mend_numbers(firsts_[row], numbers)) continue;
    for (const double missing : missing_numbers_) {
      std::replace(numbers, numbers + required_, missing, std::nan(""));
    }
    if (kept != row) std::copy_n(numbers, stride, numbers_ + kept * stride);
    firsts_[kept++] = firsts_[row];
  }
  firsts_.resize(kept);
}

// Reads the cells that are no plain decimals. Returns whether the row stays.
bool RowParser::mend_numbers(std::uint32_t first, double* numbers) {
  for (std::size_t i = 0; i < required_; ++i) {
    if (!std::isnan(numbers[i])) continue;
    const std::size_t cell = first + columns_[i];
    const std::string_view text = trim_cell(cells_.raw(cell));
    std::optional<double> number = head_.number_in(text);
    // A log's durations are numbers of seconds. 1:05 could be hours or minutes.
    if (!number && policy_ == BadRows::kSkip && std::ranges::count(text, ':') != 1) {
      number = DateFormat{DateFormat::kHours}.seconds_of(text);
    }
    if (number) {
      numbers[i] = *number;
      continue;
    }
    const std::size_t offset = cells_.offset(cell);
    reject(*std::ranges::lower_bound(cells_.rows(), first, {}, &Cells::Row::first),
           is_utf8(text) ? BadText(offset, "{}", head_.not_a_number(text, columns_[i]))
                         : not_utf8(offset));
    return false;
  }
  return true;
}

void RowParser::reject(Cells::Row row, const BadText& fault) {
  if (repeats_header(row)) return;
  if (holds_totals(row)) return skipped_.push_back({cells_.offset(row.first)});

  // After a header with other columns, every row would be misread.
  std::size_t names = 0;
  std::size_t moved = 0;
  const std::vector<std::string>& header = head_.header_cells;
  for (std::size_t i = 0; i < row.size && 2 * (i - names) <= row.size; ++i) {
    const std::string_view cell = trim(cells_.raw(row.first + i));
    const auto same = [&](const std::string& name) { return trim(name) == cell; };
    if (cell.empty() || to_number(cell) || std::ranges::none_of(header, same)) continue;
    ++names;
    moved += i >= header.size() || !same(header[i]);
  }
  if (moved > 1 && 2 * names > row.size) {
    throw BadText(cells_.offset(row.first),
                  "there is a second header with other columns; give the parts as separate files");
  }
  if (policy_ == BadRows::kRefuse) throw fault;
  skipped_.push_back({cells_.offset(row.first), fault.what()});
}

// Files that were joined with `cat` have their header more than once, and its units.
bool RowParser::repeats_header(Cells::Row row) const {
  if (head_.repeats_units(cells_, row)) return true;
  const std::vector<std::string>& header = head_.header_cells;
  if (row.size != header.size() || row.size < 2 || head_.header_fits_data) return false;
  for (std::size_t i = row.size - 1; i > 0; --i) {
    if (trim(cells_.raw(row.first + i)) != trim(header[i])) return false;
  }
  // A byte order mark may stand before the first name.
  return cells_.raw(row.first).find(trim(header[0])) != std::string_view::npos;
}

// It says so in its first cell, and has no other word.
bool RowParser::holds_totals(Cells::Row row) const {
  if (!is_totals_title(cells_.raw(row.first))) return false;
  for (std::size_t i = 1; i < row.size; ++i) {
    if (!head_.number_in(trim_cell(cells_.raw(row.first + i)))) return false;
  }
  return true;
}

// A title alone, then a row of names, and a row with a number for each.
bool RowParser::starts_summary(std::span<const Cells::Row> rows) const {
  if (rows.size() < 3 || extent(rows[0], 1) != 1) return false;
  const std::size_t size = extent(rows[1], 1);
  if (size < 2 || extent(rows[2], 1) != size) return false;
  const auto is_number = [&](std::size_t cell) {
    return number_in_cell(trim_cell(cells_.raw(cell)), head_.point).has_value();
  };
  for (std::size_t i = 0; i < size; ++i) {
    if (is_number(rows[1].first + i) || !is_number(rows[2].first + i)) return false;
  }
  return true;
}

// The row's size without the blank cells at its end, beyond the `least`.
std::size_t RowParser::extent(Cells::Row row, std::size_t least) const {
  std::size_t size = row.size;
  while (size > least && cells_.is_blank(row.first + size - 1)) --size;
  return size;
}

}  // namespace schuss
