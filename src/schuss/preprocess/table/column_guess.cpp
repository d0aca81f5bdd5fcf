#include "schuss/preprocess/table/column_guess.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/preprocess/column_names.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/preprocess/table/number_sample.h"
#include "schuss/preprocess/table/units.h"
#include "schuss/preprocess/text/text_encoding.h"

namespace schuss {
namespace {

// The form of a numeric column whose values speak of dates. Unless they spell them in digits, its
// name must do so too.
std::optional<DateFormat::Form> numeric_date_form(const Column& column,
                                                  std::span<const RowIndex> rows) {
  std::optional<DateFormat::Form> form;
  for (const RowIndex row : rows) {
    if (std::isnan(column.numbers[row])) continue;
    const std::optional<DateFormat::Form> own = DateFormat::form_of(column.numbers[row]);
    if (!own || (form && own != form)) return std::nullopt;
    if (!form && own != DateFormat::kDigits && !is_named_like_a_date(column.name, *own))
      return std::nullopt;
    form = own;
  }
  return form;
}

// Of the rows that have one of the first values, the share whose value passes a test.
template <class Test>
double share_of(std::span<const ValueCount> values, const Test& test) {
  double present = 0;
  double passed = 0;
  for (const auto& [text, count] : values.first(std::min<std::size_t>(values.size(), 1000))) {
    if (spells_missing(text)) continue;
    present += static_cast<double>(count);
    passed += test(text) ? static_cast<double>(count) : 0;
  }
  return present > 0 ? passed / present : 0;
}

DateOrder choose_date_order(const Column& column, const TrainingRows& training) {
  const std::optional<std::string>& order = training.options.date_order;
  if (!order) return find_date_order(column, training.data.source);
  return order == "day-first" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

// Where 59:30 stands beside 1:02:10, it is minutes and seconds.
DateFormat::Form clock_form(std::span<const ValueCount> values) {
  const auto is_full = [](const ValueCount& value) {
    return std::ranges::count(value.text, ':') == 2;
  };
  const auto is_past_a_day = [&](const ValueCount& value) {
    return !is_full(value) && DateFormat{DateFormat::kHours}.seconds_of(value.text) > kSecondsInDay;
  };
  return std::ranges::any_of(values, is_past_a_day) && std::ranges::any_of(values, is_full)
             ? DateFormat::kMinutes
             : DateFormat::kHours;
}

bool are_quantities(std::span<const ValueCount> values) {
  const auto is_quantity = [](std::string_view text) {
    return spells_missing(text) || (number_in_cell(text, '.') && !is_padded_with_zeros(text));
  };
  if (values.size() <= 2 || !std::ranges::all_of(values, is_quantity, &ValueCount::text))
    return false;
  std::vector<std::string_view> texts(values.size());
  std::ranges::transform(values, texts.begin(), &ValueCount::text);
  return !are_versions(texts);
}

// Integers too long for a double are codes if they are few, or if rounding would confuse them.
// Others, such as nanoseconds, lose nothing as numbers.
bool are_long_codes(const Column& column, std::span<const ValueCount> values) {
  constexpr std::size_t kFewCodes = 32;
  if (std::ranges::none_of(values, is_long_integer, &ValueCount::text)) return false;
  std::unordered_set<double> rounded;
  for (const ValueCount& value : values) rounded.insert(to_number(value.text).value_or(0));
  return values.size() <= kFewCodes || 10 * rounded.size() < 9 * values.size() ||
         is_named_like_a_counter(column.name) || is_named_like_a_code(column.name);
}

bool are_phrases(std::span<const ValueCount> values) {
  std::size_t present = 0;
  for (const ValueCount& value : values) present += value.text.empty() ? 0 : value.count;
  const auto is_phrase = [](std::string_view text) {
    return (text.find(' ') != text.npos || !is_ascii(text)) && count_words(text) >= 3;
  };
  return (values.size() > 100 || 2 * values.size() > present) && share_of(values, is_phrase) >= 0.5;
}

ColumnGuess guess_from_texts(const Column& column, const TrainingRows& training) {
  const bool automatic = column.use == ColumnUse::kAuto;
  ColumnGuess guess = ColumnGuess::of_categories(column, training);
  const std::span<const ValueCount> values = guess.values;
  const auto is_date = [](std::string_view text) {
    return parse_date(text, DateOrder::kDayFirst) || parse_date(text, DateOrder::kMonthFirst);
  };
  if (column.use == ColumnUse::kDate || (automatic && share_of(values, is_date) >= 0.9)) {
    const bool digits = share_of(values, [](auto text) { return to_number(text); }) > 0.5;
    return {ColumnKind::kDate,
            {digits ? DateFormat::kDigits : DateFormat::kCalendar,
             choose_date_order(column, training)}};
  }
  const auto is_clock = [](std::string_view text) {
    return DateFormat{DateFormat::kHours}.seconds_of(text).has_value();
  };
  if (automatic && share_of(values, is_clock) >= 0.98)
    return {ColumnKind::kDate, {clock_form(values)}};
  if (automatic && are_quantities(values) && !are_long_codes(column, values) &&
      !is_named_like_a_code(column.name)) {
    return {ColumnKind::kNumber};
  }
  if (automatic && !are_quantities(values) && !is_named_like_a_code(column.name)) {
    if (std::optional<std::string> unit = shared_unit(values)) return {.unit = *std::move(unit)};
  }
  if (values.size() > 1 && (column.use == ColumnUse::kText || (automatic && are_phrases(values))))
    guess.kind = ColumnKind::kText;
  return guess;
}

}  // namespace

ColumnGuess ColumnGuess::of_categories(const Column& column, const TrainingRows& training) {
  ColumnGuess guess = {.kind = ColumnKind::kCategory, .texts = texts_of(column)};
  guess.values = count_values(guess.texts, training.rows);
  return guess;
}

ColumnGuess guess_column(const Column& column, const TrainingRows& training, bool alone) {
  if (column.use == ColumnUse::kIgnore) return {ColumnKind::kIgnored};
  if (column.use == ColumnUse::kNumber) return {ColumnKind::kNumber};
  if (column.use == ColumnUse::kDate && !column.has_texts()) return {ColumnKind::kDate};
  if (column.use != ColumnUse::kAuto || column.has_texts())
    return guess_from_texts(column, training);
  const bool automatic = training.options.scale == "auto";
  if (const auto form = automatic ? numeric_date_form(column, training.rows) : std::nullopt)
    return {ColumnKind::kDate, {*form}};
  if (!alone && is_identifier(column, training)) return {ColumnKind::kIdentifier};
  if (automatic && is_named_like_a_code(column.name) && is_whole_column(column, training.rows))
    return ColumnGuess::of_categories(column, training);
  return {ColumnKind::kNumber};
}

bool may_be_serial_dates(const Column& column, const TrainingRows& training) {
  constexpr std::size_t kLeastValues = 20;
  if (column.use != ColumnUse::kAuto || column.has_texts() || training.options.scale != "auto")
    return false;
  if (is_named_like_a_counter(column.name) || is_named_like_a_code(column.name)) return false;
  std::size_t count = 0;
  for (const RowIndex row : training.rows) {
    if (std::isnan(column.numbers[row])) continue;
    if (!DateFormat::is_recent_serial(column.numbers[row])) return false;
    ++count;
  }
  return count >= kLeastValues;
}

// Its values are whole and distinct, and it has such a name, or they fill a range, or they creep up
// from row to row as what is left of a row number does.
bool is_identifier(const Column& column, std::span<const RowIndex> rows, double share) {
  const bool named = is_named_like_a_counter(column.name);
  if (rows.size() < (named ? 3 : 10)) return false;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool rising = true;
  for (const RowIndex row : rows) {
    const double value = column.numbers[row];
    if (value != std::floor(value)) return false;
    rising = rising && value > greatest;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  const double count = static_cast<double>(rows.size()) / share;
  const double range = greatest - least + 1;
  if (range < 0.95 * count) return false;
  const bool fills = range <= 2 * count && (least == 0 || least == 1 || count >= 200);
  if (rising) return named || fills || (count >= 200 && range <= 10 * count);
  if (!named && !(fills && count >= 30)) return false;
  std::vector<double> values;
  for (const RowIndex row : spread_sample(rows, 1U << 16)) values.push_back(column.numbers[row]);
  std::ranges::sort(values);
  const auto size = static_cast<double>(values.size());
  const auto repeats = values.end() - std::unique(values.begin(), values.end());
  // A sample of a tenth of the rows shows only a tenth of the share that repeats.
  return static_cast<double>(repeats) <= (named ? 0.05 * size * size / count : 0);
}

bool is_whole_column(const Column& column, std::span<const RowIndex> rows) {
  return std::ranges::all_of(rows, [&](RowIndex row) {
    const double value = column.numbers[row];
    return value == std::floor(value) || std::isnan(value);
  });
}

}  // namespace schuss
