#include "schuss/preprocess/table/column_values.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"

namespace schuss {

DateOrder find_date_order(const Column& column, const std::string& source, bool has_option) {
  std::string_view doubtful;
  for (std::size_t entry = 0; entry < column.texts.entries(); ++entry) {
    const std::string_view text = column.texts.entry(entry);
    if (text.find_first_not_of("0123456789") == 4) continue;  // The year comes first.
    const auto day_first = parse_date(text, DateOrder::kDayFirst);
    const auto month_first = parse_date(text, DateOrder::kMonthFirst);
    if (day_first == month_first) continue;
    if (!day_first || !month_first)
      return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    if (doubtful.empty()) doubtful = text;
  }
  if (doubtful.empty()) return DateOrder::kUnknown;
  throw Error(
      "{}: the column {} has dates such as {}, where the day or the month may come first; "
      "write them as 2024-01-31{}",
      source, quote(column.name), quote(doubtful),
      has_option ? ", or train with --date-order day-first or month-first" : "");
}

Array<double> numbers_of(const Column& column, std::optional<DateFormat> dates,
                         const std::string& source, ThreadPool& pool) {
  const auto unlike_the_others = [&](std::size_t row, std::string_view text) {
    return Error(
        "{}, row {} of the data: {} is not a {} like the others in the column {}; correct it, "
        "list it in --missing, or train with the column in --{}",
        source, row + 1, quote(text), dates ? "date" : "number", quote(column.name),
        to_number(text) ? "numeric" : "categorical");
  };
  if (!column.has_texts()) {
    if (!dates || column.use == ColumnUse::kDate) return column.numbers;
    Buffer<double> seconds(column.numbers.size());
    for (std::size_t row = 0; row < seconds.size(); ++row) {
      const std::optional<double> value = dates->seconds_of(column.numbers[row]);
      if (!value) throw unlike_the_others(row, fmt::format("{}", column.numbers[row]));
      seconds[row] = *value;
    }
    return seconds;
  }
  if (dates && dates->order == DateOrder::kUnknown) dates->order = find_date_order(column, source);
  const Texts& texts = column.texts;
  std::vector<std::optional<double>> values(texts.entries());
  pool.run_ranges(values.size(), 4096, [&](std::size_t first, std::size_t count) {
    for (std::size_t entry = first; entry < first + count; ++entry) {
      const std::string_view text = texts.entry(entry);
      values[entry] = dates ? dates->seconds_of(text) : number_in_cell(text, '.');
      if (!dates && !values[entry]) values[entry] = truth_in_cell(text);
      if (!values[entry] && spells_missing(text)) values[entry] = std::nan("");
    }
  });
  Buffer<double> numbers(texts.codes.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const std::optional<double> value = values[texts.codes[row]];
    if (!value) throw unlike_the_others(row, texts[row]);
    numbers[row] = *value;
  }
  return numbers;
}

PercentSigns percent_signs_in(const Column& column) {
  const Texts& texts = column.texts;
  if (std::ranges::find(texts.bytes, '%') == texts.bytes.end()) return nullptr;
  return [&texts](std::size_t row) { return texts[row].find('%') != std::string_view::npos; };
}

Texts texts_of(const Column& column) {
  if (column.has_texts()) return column.texts;
  std::unordered_map<double, std::uint32_t> code_of;
  std::vector<std::string> entries = {""};
  Buffer<std::uint32_t> codes(column.numbers.size());
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const double value = column.numbers[row] + 0.0;  // Never "-0".
    if (std::isnan(value)) continue;
    const auto [place, added] = code_of.try_emplace(value, entries.size());
    if (added) entries.push_back(fmt::format("{}", value));
    codes[row] = place->second;
  }
  Texts texts = Texts::from(entries);
  texts.codes = std::move(codes);
  return texts;
}

}  // namespace schuss
