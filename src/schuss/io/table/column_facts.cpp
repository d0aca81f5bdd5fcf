// What a table's cells mean, and what a column's first values show.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"
#include "schuss/io/table/head.h"

namespace schuss {
namespace {

using CellTexts = std::span<const std::string_view>;

// A few words among numbers are faults, for the parser to report, and not categories. Dates in
// digits are read as text, like any others, so that a later file may spell them another way.
bool holds_numbers(CellTexts texts, char point) {
  constexpr std::size_t kManyValues = 20;
  if (are_versions(texts)) return false;
  std::size_t numbers = 0;
  std::size_t dates = 0;
  std::size_t words = 0;
  std::set<double> values;
  std::set<std::string_view> distinct_words;
  for (const std::string_view text : texts) {
    if (const auto number = number_in_cell(text, point)) {
      if (is_padded_with_zeros(text)) return false;
      ++numbers;
      dates += date_in_digits(*number) && to_number(text);
      if (values.size() <= kManyValues) values.insert(*number);
    } else {
      if (++words > texts.size() / 2) return false;
      if (distinct_words.size() <= 3) distinct_words.insert(text);
    }
  }
  return 10 * dates < 9 * numbers && (50 * words <= numbers || (words == 1 && values.size() >= 2) ||
                                      (values.size() > kManyValues && distinct_words.size() <= 3));
}

// See ColumnFacts.
std::vector<std::string> twins_among(CellTexts texts) {
  const auto decimals = [](std::string_view text) {
    return text.size() - std::min(text.find('.'), text.size());
  };
  if (std::ranges::adjacent_find(texts, std::not_equal_to(), decimals) == texts.end()) return {};
  std::map<std::string_view, std::string_view> padded;  // By the spelling without final zeros.
  for (const std::string_view text : texts) {
    if (!text.ends_with('0')) continue;
    const std::string_view bare = text.substr(0, text.find_last_not_of('0') + 1);
    if (decimals(bare) > 1) padded.emplace(bare, text);
  }
  for (const std::string_view text : texts) {
    if (const auto found = padded.find(text); found != padded.end())
      return {std::string(text), std::string(found->second)};
  }
  return {};
}

bool is_capital_code(std::string_view text) {
  constexpr std::array<std::string_view, 6> kAnswers = {"YES", "NO", "TRUE", "FALSE", "POS", "NEG"};
  return text.size() >= 2 && text.size() <= 5 && std::ranges::count(kAnswers, text) == 0 &&
         std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
}

std::optional<FileLayout::Magnitude> magnitude_of(CellTexts texts, char point) {
  std::vector<double> values;
  for (const std::string_view text :
       texts.first(std::min(texts.size(), FileLayout::Magnitude::kValues))) {
    values.push_back(number_in_cell(text, point).value_or(0));
  }
  return FileLayout::Magnitude::of(std::move(values));
}

}  // namespace

bool TableHead::is_missing(std::string_view cell) const {
  // Most cells start with a digit, as no usual spelling does.
  const bool has_digit = !cell.empty() && cell[0] >= '0' && cell[0] <= '9';
  return (!has_digit && spells_missing(cell)) || std::ranges::count(missing, cell) > 0;
}

std::optional<double> TableHead::number_in(std::string_view cell) const {
  if (cell.empty() || cell == "-") return std::nan("");
  if (point == '.') {
    if (const std::optional<double> number = to_number(cell)) return number;
  }
  if (is_missing(cell)) return std::nan("");
  if (const std::optional<bool> truth = truth_in_cell(cell)) return *truth ? 1 : 0;
  return number_in_cell(cell, point);
}

std::string TableHead::not_a_number(std::string_view cell, std::size_t column) const {
  const bool other_mark = number_in_cell(cell, point == '.' ? ',' : '.').has_value();
  const char* remedy = other_mark ? "or give --decimal"
                       : has_categories
                           ? "list it in --missing, or train with the column in --categorical"
                           : "or list it in --missing";
  return fmt::format("{} is not a number, but the column {} holds numbers; correct it, {}",
                     quote(as_utf8(cell)), quote(names[column]), remedy);
}

std::vector<double> TableHead::missing_numbers() const {
  std::vector<double> numbers;
  for (const std::string& spelling : missing) {
    if (const std::optional<double> number = to_number(spelling)) numbers.push_back(*number);
  }
  return numbers;
}

ColumnFacts TableHead::facts_of(CellTexts values) const {
  const auto is_spelt = [](std::string_view text) {
    return text.ends_with('%') || (text.size() >= 4 && text[0] > '9' && truth_in_cell(text));
  };
  const bool numeric = holds_numbers(values, point);
  return {.numeric = numeric,
          .unseen = values.empty(),
          .coded = !values.empty() && std::ranges::all_of(values, is_capital_code),
          .spelt = std::ranges::any_of(values, is_spelt),
          .long_integers = std::ranges::any_of(values, is_long_integer),
          .magnitude = numeric ? magnitude_of(values, point) : std::nullopt,
          .twins = numeric && point == '.' ? twins_among(values) : std::vector<std::string>()};
}

}  // namespace schuss
