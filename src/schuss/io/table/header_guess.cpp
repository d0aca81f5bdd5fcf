// Words above numbers make a header. So may numbers: pandas names an array's columns 0, 1, 2, and
// other tables have years or wavelengths. Such a row is weighed against the rows below it. The
// evidence is counted in bits: -log2 of the chance that a row of data would look as it does.
#include "schuss/io/table/header_guess.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>

#include "schuss/base/text.h"
#include "schuss/data/table.h"

namespace schuss {
namespace {

constexpr std::size_t kWitnessRows = 200;
// A row that is data with a chance below 1 in 256 is a header. Within a factor of 8 either way, a
// notice names the option.
constexpr double kHeaderBits = 8;
constexpr double kDoubtBits = 3;

using Numbers = std::vector<double>;

// For something that `cases` of `trials` had, by Laplace's rule of succession.
double bits_of(std::size_t cases, std::size_t trials) {
  return std::log2(static_cast<double>(trials + 2) / static_cast<double>(cases + 1));
}

bool is_integer(double number) { return number == std::floor(number); }

bool is_monotone(const Numbers& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
         std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
}

bool is_evenly_spaced(const Numbers& numbers) {
  if (numbers.size() < 3 || numbers[0] == numbers[1]) return false;
  const double step = numbers[1] - numbers[0];
  const auto differs = [&](double a, double b) { return std::abs((b - a) / step - 1) > 0.01; };
  return std::ranges::adjacent_find(numbers, differs) == numbers.end();
}

// Whether the number would head a sorted column, as a first time or the largest city does.
bool leads_sorted(double first, Numbers column) {
  if (column.size() < 5 || column.front() == column.back()) return false;
  column.insert(column.begin(), first);
  return std::ranges::is_sorted(column) || std::ranges::is_sorted(column, std::greater());
}

class HeaderJudge {
 public:
  explicit HeaderJudge(const FirstRows& table) : below_(table.below(kWitnessRows)) {
    for (std::size_t column = 0; column < table.rows[0].size; ++column) {
      names_.emplace_back(table.cell(table.rows[0], column));
      const std::optional<double> number = number_either_way(names_.back());
      if (!number || column >= table.width) continue;
      numbers_.push_back(*number);
      number_columns_.push_back(column);
    }
    // pandas.concat([X, y], axis=1) starts again from 0.
    if (numbers_.size() > 2 && numbers_.back() == 0 && numbers_[0] == 0 && numbers_[1] == 1) {
      numbers_.pop_back();
      number_columns_.pop_back();
    }
  }

  const std::vector<std::string>& names() const { return names_; }
  const Numbers& numbers() const { return numbers_; }

  // As pandas names the columns of an array.
  bool counts_from_zero() const {
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (names_[number_columns_[i]] != std::to_string(i)) return false;
    }
    return !numbers_.empty();
  }

  // Positions, years or wavelengths: they rise or fall, and are many or close together.
  bool could_be_names() const {
    if (numbers_.empty() || !is_monotone(numbers_)) return false;
    const auto [least, greatest] = std::ranges::minmax(numbers_);
    return counts_from_zero() || is_evenly_spaced(numbers_) || numbers_.size() >= 5 ||
           (least > 0 && greatest <= 2 * least);
  }

  // How unlike its column each cell is.
  double cell_bits() const {
    double bits = 0;
    for (std::size_t column = 0; column < std::min(names_.size(), below_.width); ++column) {
      bits += bits_in_column(column);
      if (bits > 4 * kHeaderBits) break;
    }
    return bits;
  }

  // How unlike the rows below it the order of its numbers is.
  double order_bits() const {
    std::size_t monotone = 0;
    std::size_t even = 0;
    for (const Cells::Row row : below_.rows) {
      Numbers numbers;
      for (const std::size_t column : number_columns_) {
        numbers.push_back(number_either_way(below_.cell(row, column)).value_or(0));
      }
      monotone += is_monotone(numbers);
      even += is_evenly_spaced(numbers);
    }
    const auto count = static_cast<double>(numbers_.size());
    const std::size_t rows = below_.rows.size();
    // Of the k! orders of k numbers, two are monotone. Each even step is taken for 1 chance in 16.
    double bits = std::max(0.0, std::lgamma(count + 1) / std::numbers::ln2 - 1);
    if (monotone > 0) bits = std::min(bits, bits_of(monotone, rows));
    if (is_evenly_spaced(numbers_)) {
      bits = even > 0 ? std::max(bits, bits_of(even, rows)) : bits + 4 * (count - 2);
    }
    return bits + (counts_from_zero() ? kDoubtBits : 0);
  }

 private:
  double bits_in_column(std::size_t column) const {
    const std::string& name = names_[column];
    const std::vector<std::string_view> values = below_.values(column);
    if (below_.head.is_missing(name)) {
      const bool may_head_an_index = column == 0 && name.empty();
      const std::size_t rows = below_.rows.size();
      return may_head_an_index ? bits_of(rows - values.size(), rows) : 0;
    }
    std::map<std::string_view, std::size_t> counts;
    Numbers numbers;
    for (const std::string_view value : values) {
      ++counts[value];
      if (const auto number = number_either_way(value)) numbers.push_back(*number);
    }
    const std::optional<double> own = number_either_way(name);
    // Once may be the header again, where files were joined.
    if (values.empty() || counts[name] > 1) return 0;
    if (own && leads_sorted(*own, numbers)) return 0;

    // The chance of a new value is the share of values that came only once (Good 1953).
    std::size_t alike =
        std::ranges::count_if(counts, [](auto& count) { return count.second == 1; });
    if (own && !numbers.empty()) {
      if (is_integer(*own)) {
        alike = std::min<std::size_t>(alike, std::ranges::count_if(numbers, is_integer));
      }
      const auto [least, greatest] = std::ranges::minmax(numbers);
      if (std::max(least - *own, *own - greatest) > greatest - least) alike = 0;
      if (std::ranges::count(numbers, *own) > 1) return 0;
    }
    return alike + 1 >= values.size() && alike > 0 ? 0 : bits_of(alike, values.size());
  }

  FirstRows below_;
  std::vector<std::string> names_;
  Numbers numbers_;
  std::vector<std::size_t> number_columns_;
};

// Whether half of the names that the options and the training data lead one to expect are there.
bool has_known_words(std::span<const std::string> names, const ReadOptions& options,
                     const FileLayout* known) {
  std::vector<std::string> wanted;
  if (options.label && options.label != "none") wanted.push_back(*options.label);
  if (known != nullptr && known->has_header) {
    for (const FileLayout::Field& field : known->fields) wanted.push_back(field.name);
  }
  std::erase_if(wanted,
                [](const std::string& name) { return number_either_way(name).has_value(); });
  const std::vector<std::size_t> places = match_names(wanted, names);
  const auto found = std::ranges::count_if(places, [&](auto at) { return at < names.size(); });
  return found > 0 && 2 * found >= std::ssize(wanted);
}

// Where the training data's features had numbers for names, their places in this row, if it has
// them all.
std::vector<std::size_t> places_of_known_numbers(std::span<const std::string> names,
                                                 const FileLayout* known) {
  if (known == nullptr || !known->has_header) return {};
  std::vector<std::string> wanted;
  for (const FileLayout::Field& field : known->fields) {
    const bool is_needed = !field.is_label() && field.role != FileLayout::Role::kUnused;
    if (is_needed && number_either_way(field.name)) wanted.push_back(field.name);
  }
  std::vector<std::size_t> places = match_names(wanted, names);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] == names.size()) return {};
    if (number_either_way(names[places[i]]) != number_either_way(wanted[i])) return {};
  }
  return places;
}

// In a table of words, a name does not come again among its column's values.
bool names_words(const FirstRows& table) {
  const FirstRows below = table.below(SIZE_MAX);
  for (std::size_t column = 0; column < table.width; ++column) {
    const std::string_view name = table.cell(table.rows[0], column);
    if (column > 0 && table.head.is_missing(name) && !below.rows.empty()) return false;
    const auto same = [&](Cells::Row row) { return table.cell(row, column) == name; };
    if (2 * std::ranges::count_if(below.rows, same) > std::ssize(below.rows) / 50) return false;
  }
  return true;
}

}  // namespace

bool names_numbers(const FirstRows& table) {
  const FirstRows below = table.below(kWitnessRows);
  for (std::size_t column = 0; column < table.width; ++column) {
    const std::string_view name = table.cell(table.rows[0], column);
    if (table.head.is_missing(name) || number_either_way(name)) continue;
    std::vector<std::string_view> values = below.values(column);
    std::erase(values, name);
    // It may be the column's unit.
    if (!values.empty() && values[0] == below.cell(below.rows[0], column) &&
        !number_either_way(values[0])) {
      values.erase(values.begin());
    }
    const auto numbers = std::ranges::count_if(
        values, [](auto value) { return number_either_way(value).has_value(); });
    if (numbers > 0 && 10 * numbers >= 9 * std::ssize(values)) return true;
  }
  return false;
}

HeaderGuess guess_header(const FirstRows& table, const ReadOptions& options,
                         const FileLayout* known) {
  const HeaderJudge row(table);
  const Numbers& numbers = row.numbers();
  if (has_known_words(row.names(), options, known)) return {true};
  // One word among numbers is a stray value, unless the numbers count like years or positions.
  if (names_numbers(table) && (2 * numbers.size() < table.width || is_monotone(numbers))) {
    return {true};
  }
  const bool expects_none = known != nullptr && !known->fields.empty() && !known->has_header;
  if (numbers.empty()) return {(known == nullptr || known->has_header) && names_words(table)};

  const std::vector<std::size_t> places = places_of_known_numbers(row.names(), known);
  if (places.empty() && (!row.could_be_names() || table.rows.size() == 1)) {
    return {.fits_data = numbers.size() == table.width};
  }
  const double unlike = row.cell_bits();
  const bool fits_data = unlike < kDoubtBits;
  if (!places.empty()) {
    const bool is_as_trained = std::ranges::is_sorted(places) && places.size() > 1;
    const bool is_header = is_as_trained || places.size() >= 4 || !fits_data;
    return {is_header, fits_data && places.size() < 4, fits_data};
  }
  double bits = unlike + row.order_bits();
  // Far more tables start 0,1,2 because of pandas than by chance.
  if (row.counts_from_zero() && numbers.size() >= 3) bits = std::max(bits, kHeaderBits);
  if (expects_none && fits_data) bits = std::min(bits, kHeaderBits - 1);
  return {bits >= kHeaderBits, std::abs(bits - kHeaderBits) < kDoubtBits, fits_data};
}

}  // namespace schuss
