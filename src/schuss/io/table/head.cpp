#include "schuss/io/table/head.h"

#include <algorithm>
#include <set>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/table.h"
#include "schuss/io/table/decimal_mark.h"
#include "schuss/io/table/dialect.h"
#include "schuss/io/table/first_rows.h"
#include "schuss/io/table/header_guess.h"
#include "schuss/io/table/units_row.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

constexpr std::size_t kTitleRows = 100;

class HeadReader {
 public:
  HeadReader(const TextSample& sample, const ReadOptions& options, const FileLayout* known)
      : sample_(sample), options_(options), known_(known) {}

  TableHead read(const std::string& file) && {
    head_.dialect = find_dialect(sample_, options_, known_);
    head_.missing = options_.missing.value_or(known_ ? known_->missing : head_.missing);
    head_.has_categories = options_.has_categories;
    cells_.split(sample_rows(sample_, head_.dialect), head_.dialect);
    rows_ = cells_.rows();
    if (rows_.empty() && !sample_.is_whole_file()) cells_.split(sample_.text(), head_.dialect);
    if (rows_.empty()) throw Error("{} is empty: it has no rows", file);
    find_width();
    skip_titles(file);
    decide_on_header(file);
    if (head_.has_header) take_header(file);
    if (head_.has_header) skip_units(file);
    name_columns();
    if (rows_.empty()) throw Error("{} has a header but no rows", file);
    const std::size_t start = line_start(rows_[0]);
    head_.skipped_bytes = sample_.offset() + start;
    head_.skipped_lines = kernels::count_line_ends(sample_.text().substr(0, start));
    leave_out_repeated_units();
    find_decimal_mark(file, first_rows(rows_), options_, known_, head_);
    for (std::size_t column = 0; column < width_; ++column) {
      std::vector<std::string_view> values = first_rows(rows_).values(column);
      // The header may come again.
      if (!head_.header_fits_data) std::erase(values, head_.names[column]);
      head_.columns.push_back(head_.facts_of(values));
    }
    return std::move(head_);
  }

 private:
  using Row = Cells::Row;

  FirstRows first_rows(std::span<const Row> rows) const { return {cells_, rows, width_, head_}; }
  std::string_view cell(Row row, std::size_t column) const {
    return first_rows(rows_).cell(row, column);
  }
  std::size_t line_start(Row row) const {
    return sample_.text().substr(0, cells_.offset(row.first)).find_last_of("\r\n") + 1;
  }
  // The number of cells up to the last that is filled.
  std::size_t extent(Row row) const {
    std::size_t size = row.size;
    while (size > 0 && cell(row, size - 1).empty()) --size;
    return size;
  }
  std::size_t filled(Row row) const {
    std::size_t count = 0;
    for (std::size_t column = 0; column < row.size; ++column) count += !cell(row, column).empty();
    return count;
  }
  bool is_all_words(Row row) const {
    for (std::size_t column = 0; column < row.size; ++column) {
      if (number_either_way(cell(row, column))) return false;
    }
    return true;
  }

  // Empty columns at the end come from a separator after each row, and do not count.
  void find_width() {
    std::size_t widest = 1;
    for (const Row row : rows_) widest = std::max(widest, extent(row));
    width_ = std::min(usual_width(rows_), widest);
    if (known_ && !known_->has_header && usual_width(rows_) == known_->fields.size()) {
      width_ = known_->fields.size();
    }
    if (width_ > limits::kColumns) {
      throw BadText(0, "the table has more than the limit of {} columns",
                    with_commas(limits::kColumns));
    }
  }

  // A line above the table is short and starts with a word. So might a ragged first row, so more
  // evidence is needed: a single cell, a blank line further down, or a header further down.
  void skip_titles(const std::string& file) {
    std::size_t titles = 0;
    for (std::size_t i = 0; i + 1 < std::min(rows_.size(), kTitleRows); ++i) {
      const Row row = rows_[i];
      const Row next = rows_[i + 1];
      const bool comment = cell(row, 0).starts_with('#');
      const bool fits = row.size >= width_ && extent(row) <= width_;
      // A header has no name for an index, and then its units have none either.
      const bool indexed =
          filled(row) + 1 == width_ && cell(row, 0).empty() && cell(next, 0).empty();
      const bool sparse =
          !indexed && filled(row) < width_ && filled(row) <= std::max<std::size_t>(2, width_ / 2);
      if (comment && heads_commented_units(rows_.subspan(i))) break;
      if (!comment && ((fits && !sparse) || number_either_way(cell(row, 0)))) break;
      const bool header_next = filled(next) + 1 >= width_ && extent(next) == width_ &&
                               is_all_words(next) &&
                               (!fits || names_numbers(first_rows(rows_.subspan(i + 1))));
      const bool alone = !fits && (row.size == 1 || comment) && titles == i;
      if (alone || header_next ||
          (precedes_blank_line(row, next) && (!fits || is_all_words(next)))) {
        titles = i + 1;
      }
    }
    if (titles == 0) return;
    head_.notices.push_back(fmt::format("{}: skipped {} above the table, starting {}", file,
                                        titles == 1 ? "a line" : fmt::format("{} lines", titles),
                                        quote(cell(rows_[0], 0))));
    rows_ = rows_.subspan(titles);
  }

  // The last two comments are a header and its units if each has a cell for every column. Between
  // spaces, a sentence may have that by chance, so there the units need their brackets.
  bool heads_commented_units(std::span<const Row> rows) const {
    if (rows.size() < 3 || !cell(rows[1], 0).starts_with('#') || !is_all_words(rows[0]))
      return false;
    const std::size_t size = width_ + (cell(rows[0], 0) == "#" ? 1 : 0);
    const bool bracketed = cell(rows[1], size - 1).find_first_of("[(") == 0;
    return width_ > 1 && filled(rows[0]) == size && rows[0].size == size && rows[1].size == size &&
           (head_.dialect.separator != ' ' || bracketed) && !cell(rows[2], 0).starts_with('#') &&
           count_unit_rows(first_rows(rows.subspan(1))) == 1;
  }

  bool precedes_blank_line(Row row, Row next) const {
    const std::size_t start = line_start(row);
    return kernels::count_line_ends(sample_.text().substr(start, line_start(next) - start)) > 1;
  }

  void decide_on_header(const std::string& file) {
    const HeaderGuess guess = guess_header(first_rows(rows_), options_, known_);
    head_.has_header = options_.header ? options_.header == "yes" : guess.is_header;
    head_.header_fits_data = head_.has_header && guess.fits_data;
    if (options_.header || !guess.is_doubtful) return;
    std::string_view rest = sample_.text().substr(line_start(rows_[0]));
    head_.notices.push_back(
        fmt::format("{}: the first row, {}, is taken as {}", file, quote(pop_line(rest)),
                    guess.is_header ? "a header; if it is data, give --header no"
                                    : "data; if it names the columns, give --header yes"));
  }

  void take_header(const std::string& file) {
    const Row header = rows_[0];
    rows_ = rows_.subspan(1);
    std::vector<std::string>& names = head_.names;
    for (std::size_t column = 0; column < header.size; ++column) {
      head_.header_cells.emplace_back(cells_.raw(header.first + column));
      names.push_back(cells_.text(header.first + column));
      if (!is_utf8(names.back())) throw not_utf8(cells_.offset(header.first));
    }
    if (names[0] == "#" && header.size > width_) names.erase(names.begin());
    if (names[0].starts_with("# ")) names[0].erase(0, 2);
    while (names.size() > width_ && names.back().empty()) names.pop_back();
    if (names.size() + 1 == width_ && starts_with_row_names()) {
      names.insert(names.begin(), "");
      head_.notices.push_back(file + ": the header has no name for the first column");
    }
    width_ = names.size();
  }

  void skip_units(const std::string& file) {
    const std::size_t count = count_unit_rows(first_rows(rows_));
    if (count == 0) return;
    for (const Row row : rows_.first(count)) {
      std::vector<std::string>& units = head_.unit_rows.emplace_back();
      for (std::size_t column = 0; column < row.size; ++column)
        units.emplace_back(cells_.raw(row.first + column));
    }
    head_.notices.push_back(units_notice(file, head_));
    rows_ = rows_.subspan(count);
  }

  void leave_out_repeated_units() {
    if (head_.unit_rows.empty()) return;
    std::ranges::copy_if(rows_, std::back_inserter(data_rows_),
                         [&](Row row) { return !head_.repeats_units(cells_, row); });
    rows_ = data_rows_;
  }

  // As R writes tables.
  bool starts_with_row_names() const {
    std::set<std::string_view> seen;
    return rows_.size() >= 3 && std::ranges::all_of(rows_, [&](Row row) {
             const bool quoted = sample_.text()[line_start(row)] == '"';
             return seen.insert(cell(row, 0)).second &&
                    (quoted || !to_number(cell(row, 0)) ||
                     cell(row, 0) == std::to_string(seen.size()));
           });
  }

  void name_columns() {
    head_.names.resize(width_);
    std::set<std::string> taken;
    for (std::size_t column = 0; column < width_; ++column) {
      std::string& name = head_.names[column];
      if (name.empty()) name = default_column_name(column);
      while (!taken.insert(name).second) name += fmt::format(" ({})", default_column_name(column));
    }
  }

  const TextSample& sample_;
  const ReadOptions& options_;
  const FileLayout* known_;
  Cells cells_;
  std::span<const Row> rows_;  ///< Those not yet taken as titles or the header.
  std::vector<Row> data_rows_;
  std::size_t width_ = 0;
  TableHead head_;
};

}  // namespace

bool TableHead::repeats_units(const Cells& cells, Cells::Row row) const {
  return std::ranges::any_of(unit_rows, [&](const std::vector<std::string>& units) {
    std::size_t cell = row.first;
    return row.size == units.size() &&
           std::ranges::all_of(units, [&](const auto& unit) { return cells.raw(cell++) == unit; });
  });
}

BadText not_utf8(std::size_t offset) {
  return {offset, "the text is not UTF-8; name its encoding, as in --encoding windows-1252"};
}

TableHead read_table_head(const std::string& file, const TextSample& sample,
                          const ReadOptions& options, const FileLayout* known) {
  try {
    return HeadReader(sample, options, known).read(file);
  } catch (const BadText& bad) {
    throw bad.located(file, sample.text(), 1);
  }
}

}  // namespace schuss
