// Flows from the lines of a table, or of one of Zeek's logs.
#include <algorithm>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/detect/column_decimals.h"
#include "schuss/detect/flow_parser.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

// Those of the numbers, and then that of the time if it is wanted.
std::vector<std::size_t> decimal_columns(const ParsePlan& plan) {
  std::vector<std::size_t> columns = plan.binding.numbers;
  if (const auto time = plan.binding.texts[kTime]; time && plan.wants_times)
    columns.push_back(*time);
  return columns;
}

class CellParser final : public FlowParser {
 public:
  explicit CellParser(const ParsePlan& plan)
      : plan_(plan),
        table_(plan.head.table),
        out_(plan),
        decimals_(decimal_columns(plan), table_.names.size()) {
    for (std::size_t i = 0; i < plan.binding.texts.size(); ++i) {
      if (const auto column = plan.binding.texts[i]) text_columns_.emplace_back(i, *column);
    }
  }

  FlowBlock& parse(std::string_view lines) override {
    lines_ = lines;
    const std::size_t line_count = kernels::count_line_ends(lines_);
    out_.clear(line_count);
    if (plan_.head.has_spaced_labels) separate_labels();
    split();
    decimals_.parse(cells_, table_.point);

    const bool has_gaps = cells_.rows().size() != line_count;
    std::uint32_t line = 0;
    std::size_t counted = 0;
    for (const Cells::Row row : cells_.rows()) {
      if (has_gaps) {
        const std::size_t start = cells_.offset(row.first);
        line += kernels::count_line_ends(lines_.substr(counted, start - counted));
        counted = start;
      }
      take_row(row, line);
      line += !has_gaps;
    }
    std::ranges::sort(out_.block().malformed, {}, &FlowBlock::Malformed::line);
    return out_.block();
  }

 private:
  // Other threads' vector loads reach into the ends of these lines, so changes go into a copy.
  char* own_copy() {
    char* const own =
        room_for(copy_, lines_.size() + 2 * kernels::kTextMargin) + kernels::kTextMargin;
    if (lines_.data() != own) lines_ = {own, lines_.copy(own, lines_.size())};
    return own;
  }

  void separate_labels() {
    char* const own = own_copy();
    for (auto at = lines_.find("   "); at != lines_.npos; at = lines_.find("   ", at + 3)) {
      own[at] = '\t';
    }
  }

  // A flow is one line, so a quote that is left open must not take in the lines after it.
  void split() {
    has_quotes_ = table_.dialect.quotes && lines_.find('"') != std::string_view::npos;
    if (has_quotes_) own_copy();
    for (std::string_view rest = has_quotes_ ? lines_ : ""; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (std::ranges::count(line, '"') % 2 == 0) continue;
      if (table_.dialect.whole_rows(std::string(line) + '\n') > 0) continue;
      drop_line_at(line.data() - lines_.data());
    }
    for (;;) {
      try {
        return cells_.split(lines_, table_.dialect);
      } catch (const BadText& bad) {
        drop_line_at(bad.offset());
      }
    }
  }

  void drop_line_at(std::size_t offset) {
    const std::size_t start = lines_.substr(0, offset).find_last_of("\r\n") + 1;
    out_.reject(kernels::count_line_ends(lines_.substr(0, start)),
                "a quote is not closed; if quotes are ordinary characters, give --quotes no");
    char* const own = own_copy();
    std::fill(own + start, own + lines_.find_first_of("\r\n", offset), ' ');
  }

  // Files that were joined with `cat` have their headers further down.
  bool is_header(Cells::Row row) const {
    std::size_t in_place = 0;
    std::size_t elsewhere = 0;
    for (std::size_t i = 0; table_.has_header && i < row.size; ++i) {
      const std::string_view cell = trim(cells_.raw(row.first + i));
      const auto same = [&](const std::string& name) { return trim(name) == cell; };
      // A byte order mark may stand before the first name.
      if (i < table_.header_cells.size() && (i == 0 || same(table_.header_cells[i]))) {
        ++in_place;
      } else if (!cell.empty() && !to_number(cell)) {
        elsewhere += std::ranges::any_of(table_.header_cells, same);
      }
    }
    if (elsewhere > 1 && 2 * (in_place + elsewhere) > row.size) {
      throw Error("{} has a second header with other columns; give its parts as separate files",
                  plan_.head.file);
    }
    return in_place == row.size && row.size == table_.header_cells.size() && row.size > 1;
  }

  // A spreadsheet's row of totals says so in its first cell, and has no other word.
  bool is_totals(Cells::Row row) const {
    const std::string_view first = cells_.raw(row.first);
    if (first.size() < 5 || (first[0] != 'T' && first[0] != 't' && first[0] != 'G')) return false;
    const std::string title = lower_case(first.substr(0, first.find(':')));
    if (title != "total" && title != "totals" && title != "grand total") return false;
    for (std::size_t i = 1; i < row.size; ++i) {
      const std::string_view cell = trim_cell(cells_.raw(row.first + i));
      if (!cell.empty() && !number_in_cell(cell, table_.point)) return false;
    }
    return true;
  }

  void take_row(Cells::Row row, std::uint32_t line) {
    const std::size_t width = table_.names.size();
    const std::span<const double> decimals = decimals_.of_next(row);
    if (is_totals(row)) [[unlikely]]
      return out_.block().totals.push_back(line);
    std::size_t size = row.size;
    while (size > width && cells_.is_blank(row.first + size - 1)) --size;
    const std::vector<std::size_t>& numbers = plan_.binding.numbers;
    const bool suspect = size != width || numbers.empty();
    if (suspect && is_header(row)) return;
    if (size != width) {
      return out_.reject(line, fmt::format("the line that starts {} has {} cell{}, and not {}",
                                           quote(as_utf8(cells_.raw(row.first))), size,
                                           size == 1 ? "" : "s", width));
    }

    out_.start();
    double* const values = out_.numbers();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      values[i] = decimals[i];
      if (!std::isnan(values[i])) [[likely]]
        continue;
      const auto number = out_.number_in(cells_.raw(row.first + numbers[i]), numbers[i], line);
      if (!number && is_header(row)) out_.block().malformed.pop_back();
      if (!number) return;
      values[i] = *number;
    }
    std::string_view* const words = out_.texts();
    for (const auto& [i, column] : text_columns_) {
      const std::size_t cell = row.first + column;
      const bool escaped = has_quotes_ && cells_.raw(cell).find('"') != std::string_view::npos;
      words[i] = out_.text_in(escaped ? out_.keep(cells_.text(cell)) : cells_.raw(cell));
    }
    out_.finish(line, decimals.size() > numbers.size() ? decimals.back() : 0);
  }

  const ParsePlan& plan_;
  const TableHead& table_;
  BlockBuilder out_;
  ColumnDecimals decimals_;
  // Each text's place, and its column.
  std::vector<std::pair<std::size_t, std::size_t>> text_columns_;
  std::string_view lines_;
  Buffer<char> copy_;
  bool has_quotes_ = false;
  Cells cells_;
};

}  // namespace

std::unique_ptr<FlowParser> make_cell_parser(const ParsePlan& plan) {
  return std::make_unique<CellParser>(plan);
}

}  // namespace schuss::detect
