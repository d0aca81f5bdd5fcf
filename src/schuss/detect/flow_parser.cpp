#include "schuss/detect/flow_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"

namespace schuss::detect {

// A larger time is in a smaller unit.
constexpr double kLargestSeconds = 1e11;
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

std::optional<double> parse_time(std::string_view text) {
  std::optional<double> time = to_number(text);
  if (time > kLargestSeconds) time = date_in_digits(*time).value_or(*time);
  if (!time) time = parse_date(text, DateOrder::kDayFirst);
  if (!time) time = parse_date(text, DateOrder::kMonthFirst);
  if (!time) time = number_in_cell(text, ',');
  while (time && std::abs(*time) > kLargestSeconds) *time /= 1000;
  return time;
}

BlockBuilder::BlockBuilder(const ParsePlan& plan) : plan_(plan) {
  block_.file = plan.head.file;
  block_.number_count = plan.number_count;
  block_.text_count = plan.binding.texts.size();
  for (std::size_t c = '!'; c <= '~'; ++c) is_plain_start_[c] = c != '-';
  for (const std::string& missing : plan.head.table.missing) {
    is_plain_start_[static_cast<unsigned char>(missing[0])] = false;
    if (const auto number = to_number(missing)) missing_numbers_.push_back(*number);
  }
}

void BlockBuilder::clear(std::size_t line_count) {
  block_.line_count = line_count;
  block_.other_events = 0;
  block_.malformed.clear();
  block_.totals.clear();
  block_.other_keys.clear();
  block_.lines.clear();
  block_.keys.clear();
  memory_.release();
}

void BlockBuilder::grow() {
  const std::size_t rows = 2 * block_.rows() + 1;
  block_.numbers.resize(rows * block_.number_count);
  block_.texts.resize(rows * block_.text_count);
}

void BlockBuilder::finish(std::uint32_t line, double seconds) {
  if (plan_.wants_times) {
    const std::string_view* const roles = texts();
    const std::optional<double> time =
        seconds > 0 && seconds < kLargestSeconds ? seconds : parse_time(roles[kTime]);
    if (!time) return reject(line, fmt::format("{} is not a time", quote(roles[kTime])));
    block_.keys.push_back(
        FlowKeys::of(*time, roles[kSource], roles[kDestination], roles[kDestinationPort]));
  }
  for (const double missing : missing_numbers_) {
    std::replace(numbers(), numbers() + plan_.binding.numbers.size(), missing, kMissing);
  }
  block_.lines.push_back(line);
}

void BlockBuilder::reject(std::uint32_t line, std::string reason) {
  block_.malformed.push_back({line, std::move(reason)});
}

std::optional<double> BlockBuilder::number_in(std::string_view cell, std::size_t column,
                                              std::uint32_t line) {
  const TableHead& table = plan_.head.table;
  const std::string_view text = text_in(cell);
  if (text.empty()) return kMissing;
  std::optional<double> number = table.point == '.' ? to_number(text) : std::nullopt;
  if (!number && spells_missing(text)) return kMissing;
  if (!number) number = number_in_cell(text, table.point);
  if (!number) {
    reject(line, fmt::format("{} is not a number, but the column {} holds numbers",
                             quote(as_utf8(text)), quote(table.names[column])));
  }
  return number;
}

std::string_view BlockBuilder::unusual_text(std::string_view cell) const {
  if (cell.size() != 1 || cell[0] != '-') cell = trim_cell(cell);
  const bool missing = cell == "-" || std::ranges::count(plan_.head.table.missing, cell) > 0;
  return missing ? std::string_view() : cell;
}

std::string_view BlockBuilder::keep(std::string_view text) {
  char* const copy = static_cast<char*>(memory_.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

std::string_view BlockBuilder::keep(double number) {
  if (std::isnan(number)) return {};
  char digits[32];
  const bool whole = std::abs(number) < 0x1p63 && number == std::trunc(number);
  const auto written =
      whole ? std::to_chars(digits, std::end(digits), static_cast<std::int64_t>(number))
            : std::to_chars(digits, std::end(digits), number);
  return keep({digits, written.ptr});
}

void take_table_rows(const ParsePlan& plan, const Table& table, std::size_t first,
                     std::size_t count, BlockBuilder& builder) {
  const auto& [numbers, texts] = plan.binding;
  builder.clear(count);
  for (std::uint32_t line = 0; line < count; ++line) {
    const std::size_t row = first + line;
    builder.start();
    std::optional<double> number = 0;
    for (std::size_t i = 0; i < numbers.size() && number; ++i) {
      const Column& column = table.columns[numbers[i]];
      number = column.has_texts() ? builder.number_in(column.texts[row], numbers[i], line)
                                  : column.numbers[row];
      builder.numbers()[i] = number.value_or(0);
    }
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (!texts[i]) continue;
      const Column& column = table.columns[*texts[i]];
      builder.texts()[i] = builder.text_in(column.has_texts() ? column.texts[row]
                                                              : builder.keep(column.numbers[row]));
    }
    if (number) builder.finish(line);
  }
}

}  // namespace schuss::detect
