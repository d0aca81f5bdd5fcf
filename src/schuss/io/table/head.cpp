#include "schuss/io/table/head.h"

#include <algorithm>
#include <array>
#include <set>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"
#include "schuss/data/table.h"
#include "schuss/io/table/dialect.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

constexpr std::size_t kTitleRows = 100;

bool is_number_either_way(std::string_view cell) {
  return number_in_cell(cell, '.') || number_in_cell(cell, ',');
}

class HeadReader {
 public:
  HeadReader(const TextSample& sample, const ReadOptions& options, const FileLayout* known)
      : sample_(sample), options_(options), known_(known) {}

  TableHead read(const std::string& file) && {
    head_.dialect = find_dialect(sample_, options_, known_);
    head_.missing = options_.missing.value_or(known_ ? known_->missing : head_.missing);
    cells_.split(sample_rows(sample_, head_.dialect), head_.dialect);
    rows_ = cells_.rows();
    if (rows_.empty() && !sample_.is_whole_file()) cells_.split(sample_.text(), head_.dialect);
    if (rows_.empty()) throw Error("{} is empty: it has no rows", file);
    find_width();
    skip_titles(file);
    head_.has_header = options_.header ? options_.header == "yes" : starts_with_header();
    if (head_.has_header) take_header(file);
    name_columns();
    if (rows_.empty()) throw Error("{} has a header but no rows", file);
    const std::size_t start = line_start(rows_[0]);
    head_.skipped_bytes = sample_.offset() + start;
    head_.skipped_lines = kernels::count_line_ends(sample_.text().substr(0, start));
    head_.point = find_point();
    for (std::size_t column = 0; column < width_; ++column) {
      head_.numeric.push_back(holds_numbers(column));
      head_.unseen.push_back(
          std::ranges::all_of(rows_, [&](Row row) { return is_missing(cell(row, column)); }));
      head_.coded.push_back(!head_.unseen.back() && holds_codes(column));
      const auto any_cell = [&](const auto& test) {
        return std::ranges::any_of(rows_, [&](Row row) { return test(cell(row, column)); });
      };
      head_.spelt.push_back(any_cell([](std::string_view text) {
        return text.ends_with('%') || (text.size() >= 4 && text[0] > '9' && truth_in_cell(text));
      }));
      head_.long_integers.push_back(any_cell(is_long_integer));
    }
    return std::move(head_);
  }

 private:
  using Row = Cells::Row;

  std::string_view cell(Row row, std::size_t column) const {
    return column < row.size ? trim_cell(cells_.raw(row.first + column)) : std::string_view();
  }
  bool is_missing(std::string_view text) const {
    return spells_missing(text) || std::ranges::count(head_.missing, text) > 0;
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
      if (is_number_either_way(cell(row, column))) return false;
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
      const bool sparse =
          filled(row) < width_ && filled(row) <= std::max<std::size_t>(2, width_ / 2);
      if (!comment && ((fits && !sparse) || is_number_either_way(cell(row, 0)))) break;
      const bool header_next = filled(next) + 1 >= width_ && extent(next) == width_ &&
                               is_all_words(next) &&
                               (!fits || names_numbers(next, rows_.subspan(i + 2)));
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

  bool precedes_blank_line(Row row, Row next) const {
    const std::size_t start = line_start(row);
    return kernels::count_line_ends(sample_.text().substr(start, line_start(next) - start)) > 1;
  }

  // Whether a word in `row` stands above a column of numbers.
  bool names_numbers(Row row, std::span<const Row> below) const {
    below = below.first(std::min<std::size_t>(below.size(), 200));
    for (std::size_t column = 0; column < width_; ++column) {
      const std::string_view name = cell(row, column);
      if (is_missing(name) || is_number_either_way(name)) continue;
      const auto numbers = std::ranges::count_if(
          below, [&](Row other) { return is_number_either_way(cell(other, column)); });
      const auto gaps = std::ranges::count_if(below, [&](Row other) {
        return is_missing(cell(other, column)) || cell(other, column) == name;
      });
      if (numbers > 0 && 10 * numbers >= 9 * (std::ssize(below) - gaps)) return true;
    }
    return false;
  }

  bool starts_with_header() const {
    const Row first = rows_[0];
    const auto below = rows_.subspan(1);
    std::vector<std::string> names;
    std::size_t numbers = 0;
    bool counts_up = width_ >= 3;  // As pandas names the columns of an array.
    for (std::size_t column = 0; column < first.size; ++column) {
      names.emplace_back(cell(first, column));
      numbers += is_number_either_way(names.back());
      counts_up = counts_up && (names.back() == std::to_string(column) || column >= width_);
    }
    if (counts_up || names_a_known_column(names)) return true;
    // One word among numbers is a stray value, unless the numbers count like years or positions.
    if (names_numbers(first, below)) return 2 * numbers < width_ || !resembles_data(first);
    if (numbers > 0 || (known_ && !known_->has_header)) return false;
    // In a table of words, a name does not come again among its column's values.
    for (std::size_t column = 0; column < width_; ++column) {
      if (column > 0 && is_missing(cell(first, column)) && !below.empty()) return false;
      const auto same = [&](Row row) { return cell(row, column) == cell(first, column); };
      if (2 * std::ranges::count_if(below, same) > std::ssize(below) / 50) return false;
    }
    return true;
  }

  bool resembles_data(Row row) const {
    std::vector<double> numbers;
    for (std::size_t column = 0; column < width_; ++column) {
      if (const auto number = to_number(cell(row, column))) numbers.push_back(*number);
    }
    return std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end() &&
           std::ranges::adjacent_find(numbers, std::less_equal()) != numbers.end();
  }

  bool names_a_known_column(std::span<const std::string> names) const {
    std::vector<std::string> wanted;
    if (options_.label && !to_number(*options_.label) && options_.label != "none") {
      wanted.push_back(*options_.label);
    }
    if (known_ != nullptr && known_->has_header) {
      for (const FileLayout::Field& field : known_->fields) wanted.push_back(field.name);
    }
    const std::vector<std::size_t> places = match_names(wanted, names);
    const auto found = std::ranges::count_if(places, [&](auto at) { return at < names.size(); });
    return found > 0 && 2 * found >= std::ssize(wanted);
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

  // Cells that are numbers under one mark only decide. 1,234 and 1.234 are numbers under both.
  char find_point() const {
    if (options_.decimal) return options_.decimal == "comma" ? ',' : '.';
    std::ptrdiff_t for_comma = 0;
    bool doubtful_point = false;
    std::optional<std::size_t> doubtful_comma;
    const std::size_t first = rows_[0].first;
    for (std::size_t i = first; i < cells_.size() && std::abs(for_comma) < 200; ++i) {
      const std::string_view text = trim_cell(cells_.raw(i));
      if (text.find_first_of(".,") == text.npos) continue;
      const bool as_point = number_in_cell(text, '.').has_value();
      const bool as_comma = number_in_cell(text, ',').has_value();
      for_comma += int{as_comma} - int{as_point};
      if (!as_point || !as_comma) continue;
      if (text.find(',') == text.npos)
        doubtful_point = true;
      else if (!doubtful_comma)
        doubtful_comma = i;
    }
    if (for_comma != 0) return for_comma > 0 ? ',' : '.';
    if (head_.dialect.separator == ',') return '.';
    if (known_ != nullptr && known_->decimal_comma) return ',';
    if (head_.dialect.separator == ';' && !(doubtful_point && doubtful_comma)) {
      return doubtful_point ? '.' : ',';
    }
    if (!doubtful_comma) return '.';
    throw BadText(cells_.offset(*doubtful_comma),
                  "the comma in {} may mark decimals or thousands; give --decimal comma or "
                  "--decimal point",
                  quote(cells_.raw(*doubtful_comma)));
  }

  // A few words among numbers are faults, for the parser to report, and not categories. Dates in
  // digits are read as text, like any others, so that a later file may spell them another way.
  bool holds_numbers(std::size_t column) const {
    constexpr std::size_t kManyValues = 20;
    std::size_t numbers = 0;
    std::size_t dates = 0;
    std::size_t words = 0;
    std::set<double> values;
    std::set<std::string_view> distinct_words;
    for (const Row row : rows_) {
      const std::string_view text = cell(row, column);
      if (const auto number = number_in_cell(text, head_.point)) {
        if (is_padded_with_zeros(text)) return false;
        ++numbers;
        dates += date_in_digits(*number) && to_number(text);
        if (values.size() <= kManyValues) values.insert(*number);
      } else if (!is_missing(text) && text != head_.names[column]) {
        if (++words > rows_.size() / 2) return false;
        if (distinct_words.size() <= 3) distinct_words.insert(text);
      }
    }
    return 10 * dates < 9 * numbers &&
           (50 * words <= numbers || (words == 1 && values.size() >= 2) ||
            (values.size() > kManyValues && distinct_words.size() <= 3));
  }

  bool holds_codes(std::size_t column) const {
    constexpr std::array<std::string_view, 6> kAnswers = {"YES",   "NO",  "TRUE",
                                                          "FALSE", "POS", "NEG"};
    return std::ranges::all_of(rows_, [&](Row row) {
      const std::string_view text = cell(row, column);
      return is_missing(text) || text == head_.names[column] ||
             (text.size() >= 2 && text.size() <= 5 && std::ranges::count(kAnswers, text) == 0 &&
              std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; }));
    });
  }

  const TextSample& sample_;
  const ReadOptions& options_;
  const FileLayout* known_;
  Cells cells_;
  std::span<const Row> rows_;  ///< Those not yet taken as titles or the header.
  std::size_t width_ = 0;
  TableHead head_;
};

}  // namespace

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
