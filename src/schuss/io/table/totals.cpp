#include "schuss/io/table/totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/text/text_lines.h"

namespace schuss {
namespace {

constexpr std::size_t kSpreadsheetRows = std::size_t{1} << 20;
constexpr std::size_t kTalliedColumns = 16;
// A sum counts only if it is so many times the largest value, and so cannot be a match by chance.
constexpr double kLeastSumRatio = 3;
constexpr std::size_t kLeastRowsToSum = 8;

// Whether the last number is far above the few before it. It spares most tables the sums.
bool ends_in_a_leap(const Column& column) {
  const std::span<const double> all = column.numbers;
  if (all.size() < kLeastRowsToSum) return !all.empty();
  const auto is_near = [&](double value) {
    return !(std::abs(all.back()) > kLeastSumRatio * std::abs(value)) && !std::isnan(value);
  };
  return std::ranges::none_of(all.last(kLeastRowsToSum).first(kLeastRowsToSum - 1), is_near);
}

}  // namespace

bool spells_totals(std::string_view cell) {
  const std::string title = lower_case(trim(cell.substr(0, cell.find(':'))));
  return title == "total" || title == "totals" || title == "grand total" || title == "summary";
}

std::string_view without_open_summary(std::string_view rows) {
  std::string_view rest = rows;
  for (int count = 0; count < 2; ++count) {
    while (!rest.empty() && is_line_end(rest.back())) rest.remove_suffix(1);
    const std::size_t start = whole_lines(rest);
    const std::string_view line = rest.substr(start);
    if (line.starts_with("Summary") && line.find_first_not_of(",;\t ", 7) == line.npos) {
      return rows.substr(0, start);
    }
    rest = rest.substr(0, start);
  }
  return rows;
}

std::string totals_at(std::string_view file, std::size_t line) {
  return fmt::format("{}, line {}, which holds totals", file, line);
}

std::string last_row_notice(std::string_view file, LastRow last) {
  return fmt::format("{}: {}", file,
                     last == LastRow::kTotals ? "skipped the last row, which holds totals"
                                              : "the last row is taken as data, though it has the "
                                                "sum of a column; if it holds totals, delete it");
}

void TotalsFinder::add(std::span<const Column> columns, std::size_t rows, bool are_last) {
  const bool are_all = are_last && rows_ == 0;
  rows_ += rows;
  if (rows > 0) weigh_texts(columns);
  if (rows_ > kSpreadsheetRows) return tallies_.clear();
  if (are_all && !has_title_ && std::ranges::none_of(columns, ends_in_a_leap)) return;
  std::size_t tried = 0;
  for (const Column& column : columns) {
    if (column.numbers.empty() || tried == kTalliedColumns) continue;
    if (tried == tallies_.size()) tallies_.push_back({std::nan("")});
    Tally tally = tallies_[tried];
    for (const double next : column.numbers) {
      const double value = std::exchange(tally.last, next);
      if (std::isnan(value)) continue;
      tally.sum += value;
      tally.largest = std::max(tally.largest, std::abs(value));
      ++tally.count;
    }
    tallies_[tried++] = tally;
  }
}

void TotalsFinder::weigh_texts(std::span<const Column> columns) {
  has_title_ = false;
  usual_texts_ = 0;
  for (const Column& column : columns) {
    if (!column.has_texts()) continue;
    const std::size_t last = column.texts.codes.size() - 1;
    const std::string_view text = column.texts[last];
    if (spells_missing(text)) continue;
    // A title must be new to the whole column. For other texts, the nearest rows tell enough.
    const bool is_title = is_totals_title(text);
    const std::size_t first = is_title ? 0 : last - std::min<std::size_t>(last, 1000);
    bool is_usual = false;
    for (std::size_t row = first; row < last && !is_usual; ++row)
      is_usual = column.texts[row] == text;
    usual_texts_ += is_usual;
    has_title_ = has_title_ || (is_title && !is_usual && &column == columns.data());
  }
}

LastRow TotalsFinder::last_row() const {
  // A spreadsheet sums values that it then rounds for export. Under a title, a near sum will do.
  const double tolerance = has_title_ ? 0.01 : 1e-6;
  const auto is_close = [&](double a, double b) {
    return std::abs(a - b) <= tolerance * std::abs(b);
  };
  std::size_t sums = 0;
  std::size_t others = usual_texts_;
  bool is_beyond_chance = false;
  for (const auto& [last, sum, largest, count] : tallies_) {
    if (std::isnan(last) || count == 0) continue;
    if (sum != 0 && is_close(last, sum)) {
      ++sums;
      is_beyond_chance = is_beyond_chance || std::abs(sum) > kLeastSumRatio * largest;
    } else if (!is_close(last, sum / static_cast<double>(count))) {
      ++others;
    }
  }
  if (has_title_ && sums > 0) return LastRow::kTotals;
  if (!is_beyond_chance || rows_ < kLeastRowsToSum) return LastRow::kData;
  return sums > others ? LastRow::kTotals : LastRow::kDoubtful;
}

bool TotalsFinder::could_be_totals() const {
  return std::ranges::any_of(tallies_, [](const Tally& tally) {
    return std::abs(tally.last) > kLeastSumRatio * tally.largest;
  });
}

}  // namespace schuss
