// Tells what each column is from its values and its name.
#include <algorithm>
#include <numeric>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"
#include "schuss/preprocess/table/column_encoding.h"
#include "schuss/preprocess/table/column_values.h"

namespace schuss {
namespace {

// Numeric columns are learnt from a sample of about this many values in all.
constexpr std::size_t kSampledValues = std::size_t{1} << 22;
// Ramps for one column, and for all together.
constexpr std::size_t kRampsForColumn = 24;
constexpr std::size_t kRampsForTable = 160;

// In lower case, each after a space.
std::string words_of_name(const std::string& name) {
  std::string words = " ";
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
    if (i > 0 && is_lower(name[i - 1]) && name[i] >= 'A' && name[i] <= 'Z') words += ' ';
    words += is_lower(static_cast<char>(name[i] | 0x20)) ? static_cast<char>(name[i] | 0x20) : ' ';
  }
  return words.erase(words.find_last_not_of(' ') + 1);
}

// As in id, user_id, PassengerId and "Order No", but not paid or valid.
bool is_named_like_an_id(const std::string& name) {
  const std::string words = words_of_name(name);
  return words.starts_with(" id ") || words == " index" || words == " row" || words == " unnamed" ||
         std::ranges::any_of(std::array{" id", " uuid", " key", " no", " nr", " idx"},
                             [&](const char* ending) { return words.ends_with(ending); });
}

// As in "Order Date" and created_at, but not "steps per day". What is named a time may well be a
// duration, so a spreadsheet's small serial numbers need a clearer name.
bool is_named_like_a_date(const std::string& name, DateFormat::Form form) {
  const std::string words = words_of_name(name) + " ";
  const auto has = [&](const char* word) { return words.find(word) != words.npos; };
  if (has(" per ")) return false;
  return std::ranges::any_of(std::array{" date ", " datetime ", " timestamp ", " day ", " dob ",
                                        " birthdate ", " birthday ", "datum ", " fecha "},
                             has) ||
         words.ends_with("ed at ") || words.ends_with("ed on ") ||
         (form != DateFormat::kSerial && (has(" time ") || has(" ts ")));
}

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

bool is_whole(double value) { return value == std::floor(value); }

bool is_whole_column(const Column& column, std::span<const RowIndex> rows) {
  return std::ranges::all_of(rows, [&](RowIndex row) {
    return is_whole(column.numbers[row]) || std::isnan(column.numbers[row]);
  });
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
    return !is_full(value) && DateFormat{DateFormat::kHours}.seconds_of(value.text) > 24 * 3600;
  };
  return std::ranges::any_of(values, is_past_a_day) && std::ranges::any_of(values, is_full)
             ? DateFormat::kMinutes
             : DateFormat::kHours;
}

struct Judgement {
  ColumnUse use = ColumnUse::kNumber;
  DateFormat dates;
};

// Learns a column of categories or free text at once. Numbers and dates are left to the caller.
Judgement learn_texts(const Column& column, const TrainingRows& training,
                      ColumnEncoding& encoding) {
  const bool automatic = column.use == ColumnUse::kAuto;
  const Texts texts = texts_of(column);
  const std::vector<ValueCount> values = count_values(texts, training.rows);
  const auto is_date = [](std::string_view text) {
    return parse_date(text, DateOrder::kDayFirst) || parse_date(text, DateOrder::kMonthFirst);
  };
  if (column.use == ColumnUse::kDate || (automatic && share_of(values, is_date) >= 0.9)) {
    const bool digits = share_of(values, [](auto text) { return to_number(text); }) > 0.5;
    return {ColumnUse::kDate,
            {digits ? DateFormat::kDigits : DateFormat::kCalendar,
             choose_date_order(column, training)}};
  }
  const auto is_clock = [](std::string_view text) {
    return DateFormat{DateFormat::kHours}.seconds_of(text).has_value();
  };
  if (automatic && share_of(values, is_clock) >= 0.98)
    return {ColumnUse::kDate, {clock_form(values)}};
  const auto is_quantity = [](const ValueCount& value) {
    return spells_missing(value.text) ||
           (number_in_cell(value.text, '.') && !is_padded_with_zeros(value.text));
  };
  if (automatic && column.has_texts() && values.size() > 2 &&
      std::ranges::all_of(values, is_quantity))
    return {};

  std::size_t present = 0;
  for (const ValueCount& value : values) present += value.text.empty() ? 0 : value.count;
  const auto is_phrase = [](std::string_view text) {
    return (text.find(' ') != text.npos || !is_ascii(text)) && count_words(text) >= 3;
  };
  const bool varied = values.size() > 100 || 2 * values.size() > present;
  if (values.size() < 2) {
    encoding.how = LeftOut{present == 0 ? "it is empty" : "it is constant"};
  } else if (column.use == ColumnUse::kText ||
             (automatic && varied && share_of(values, is_phrase) >= 0.5)) {
    encoding.how = TextEncoding::learn(texts, training.rows);
  } else if (automatic && present >= 10 && 20 * values.size() >= 19 * present &&
             2 * present > training.rows.size()) {
    encoding.how = LeftOut{"an identifier"};
  } else {
    encoding.how = CategoryEncoding::learn(values, !automatic, training.options.scale != "none");
    if (std::get<CategoryEncoding>(encoding.how).named() == 0)
      encoding.how = LeftOut{"each of its values is too rare to learn from"};
  }
  return {ColumnUse::kCategory};
}

Judgement judge_column(const Column& column, const TrainingRows& training, bool alone,
                       ColumnEncoding& encoding) {
  encoding.name = column.name;
  const bool automatic = column.use == ColumnUse::kAuto;
  if (column.use == ColumnUse::kIgnore) {
    encoding.how = LeftOut{"as asked"};
    return {ColumnUse::kIgnore};
  }
  if (column.use == ColumnUse::kNumber) return {};
  if (column.use == ColumnUse::kDate && !column.has_texts()) return {ColumnUse::kDate};
  if (!automatic || column.has_texts()) return learn_texts(column, training, encoding);
  if (training.options.scale == "auto") {
    if (const auto form = numeric_date_form(column, training.rows))
      return {ColumnUse::kDate, {*form}};
  }
  if (!alone && is_identifier(column, training)) {
    encoding.how = LeftOut{"a row number or an identifier"};
    return {ColumnUse::kIgnore};
  }
  // Such as store_id, whose values repeat: they are names, and their order means nothing.
  const bool coded = training.options.scale == "auto" && lower_case(column.name).ends_with("id") &&
                     is_named_like_an_id(column.name) && is_whole_column(column, training.rows);
  return coded ? learn_texts(column, training, encoding) : Judgement{};
}

// Under --scale none, one pass over a whole column tells all, and is quicker than drawing a sample.
// Returns whether that settled it, as it does unless the column is empty or past the limit.
bool learn_as_stored(const Column& column, const TrainingRows& training, ColumnEncoding& encoding) {
  const std::size_t count = column.numbers.size();
  if (training.options.scale != "none" || count != training.rows.size()) return false;
  const kernels::NumberSurvey survey = kernels::survey_numbers(column.numbers.data(), count);
  if (survey.missing == count || survey.largest > limits::kTableNumber) return false;
  encoding.how = NumberEncoding::as_stored(survey, count);
  return true;
}

// Learns the columns `chosen` of `numeric` from `rows`, and returns those that are constant there.
std::vector<std::size_t> learn_numbers(const TrainingRows& training, const Dataset& numeric,
                                       std::span<const std::size_t> chosen,
                                       std::span<const RowIndex> rows, std::size_t most_ramps,
                                       std::span<const Judgement> judgements,
                                       std::span<ColumnEncoding> encodings, ThreadPool& pool) {
  if (chosen.empty()) return {};
  const std::vector<NumberSample> samples = sample_numbers(numeric, chosen, rows, pool);
  const Responses responses(training, rows);
  pool.run(chosen.size(), [&](std::size_t i, int /*thread*/) {
    const NumberSample& sample = samples[i];
    const Judgement judgement = judgements[chosen[i]];
    ColumnEncoding& encoding = encodings[chosen[i]];
    if (std::ranges::any_of(sample.values,
                            [](double x) { return std::abs(x) > limits::kTableNumber; })) {
      throw Error("{}: the column {} has numbers beyond the limit of {:g}", training.data.source,
                  quote(encoding.name), limits::kTableNumber);
    }
    const bool empty = !sample.values.empty() && std::isnan(sample.values[0]);
    if (sample.is_constant() && (empty || training.options.scale != "none")) {
      encoding.how = LeftOut{empty ? "it is empty" : "it is constant"};
    } else if (judgement.use == ColumnUse::kDate) {
      encoding.how = DateEncoding::learn(sample, judgement.dates, training, responses, most_ramps);
    } else {
      encoding.how = NumberEncoding::learn(sample, training, responses, most_ramps);
    }
  });
  std::vector<std::size_t> constant;
  std::ranges::copy_if(chosen, std::back_inserter(constant),
                       [&](std::size_t column) { return encodings[column].width() == 0; });
  return constant;
}

}  // namespace

// Its values are whole and distinct, and it has such a name, or they fill a range, or they creep up
// from row to row as what is left of a row number does.
bool is_identifier(const Column& column, const TrainingRows& training) {
  const std::span<const RowIndex> rows = training.rows;
  const bool named = is_named_like_an_id(column.name);
  if (rows.size() < (named ? 3 : 10)) return false;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool rising = true;
  for (const RowIndex row : rows) {
    const double value = column.numbers[row];
    if (!is_whole(value)) return false;
    rising = rising && value > greatest;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  const double count = static_cast<double>(rows.size()) / training.data.sample_share.value_or(1);
  const double range = greatest - least + 1;
  if (range < 0.95 * count) return false;
  const bool fills = range <= 2 * count && (least == 0 || least == 1 || count >= 200);
  if (rising) return named || fills || (count >= 200 && range <= 10 * count);
  if (!named && !(fills && count >= 30)) return false;
  std::vector<double> values;
  for (const RowIndex row : spread_sample(rows, 1U << 16)) values.push_back(column.numbers[row]);
  std::ranges::sort(values);
  const auto distinct = std::unique(values.begin(), values.end()) - values.begin();
  return 100 * distinct >= (named ? 95 : 100) * std::ssize(values);
}

std::vector<ColumnEncoding> learn_columns(const TrainingRows& training, ThreadPool& pool) {
  Dataset numeric = training.data;
  std::vector<ColumnEncoding> encodings(columns_in(numeric));
  std::vector<Judgement> judgements(encodings.size());
  auto* const table = std::get_if<Table>(&numeric.features);
  if (table != nullptr) {
    pool.run(encodings.size(), [&](std::size_t i, int /*thread*/) {
      judgements[i] =
          judge_column(table->columns[i], training, encodings.size() == 1, encodings[i]);
    });
  }
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < encodings.size(); ++i) {
    const auto [use, format] = judgements[i];
    if (use != ColumnUse::kNumber && use != ColumnUse::kDate) continue;
    if (table == nullptr) {
      encodings[i].name = matrix_column_name(i, numeric.layout.first_index.value_or(1));
    } else {
      const auto dates = use == ColumnUse::kDate ? std::optional(format) : std::nullopt;
      table->columns[i].numbers = numbers_of(table->columns[i], dates, numeric.source, pool);
      if (!dates && learn_as_stored(table->columns[i], training, encodings[i])) continue;
    }
    chosen.push_back(i);
  }
  if (chosen.empty()) return encodings;

  const std::size_t most_rows =
      std::clamp<std::size_t>(kSampledValues / chosen.size(), 5000, 100'000);
  const std::vector<RowIndex> rows = spread_sample(training.rows, most_rows);
  const std::size_t most_ramps = std::min(kRampsForColumn, kRampsForTable / chosen.size());
  chosen = learn_numbers(training, numeric, chosen, rows, most_ramps, judgements, encodings, pool);
  // A column that is constant in the sample may yet vary in a few other rows.
  if (rows.size() < training.rows.size()) {
    learn_numbers(training, numeric, chosen, training.rows, 0, judgements, encodings, pool);
  }
  return encodings;
}

}  // namespace schuss
