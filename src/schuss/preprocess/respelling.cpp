#include "schuss/preprocess/respelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"

namespace schuss {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
// From here on a spreadsheet shows six digits and an exponent. It keeps 15 digits at most.
constexpr double kShownRounded = 1e11;
constexpr std::size_t kShownDigits = 6;
constexpr std::size_t kKeptDigits = 15;
constexpr std::size_t kDoubleDigits = 17;

// Before any exponent, and without zeros at either end.
std::string significant_digits(std::string_view text) {
  std::string digits;
  for (const char c : text.substr(0, text.find_first_of("eE"))) {
    if (c >= (digits.empty() ? '1' : '0') && c <= '9') digits += c;
  }
  return digits.erase(digits.find_last_not_of('0') + 1);
}

// Two small numbers, of which one may be the name of a month: 10-14, 1/2, Oct-14, 2-Jan or SEPT2.
struct ShortDate {
  unsigned first = 0;  // The month, if it is named.
  unsigned second = 0;
  bool named = false;

  static std::optional<ShortDate> in(std::string_view text) {
    const std::string lower = lower_case(text.substr(0, 14));
    std::size_t cut = lower.find_first_of("-/ ");
    const std::size_t gap = cut != lower.npos ? 1 : 0;
    if (gap == 0) cut = lower.find_first_of(kDecimalDigits);
    if (cut == lower.npos) return std::nullopt;
    std::string_view left = std::string_view(lower).substr(0, cut);
    std::string_view right = std::string_view(lower).substr(cut + gap);
    if (month_named(right) > 0) std::swap(left, right);
    const std::uint64_t month = month_named(left);
    const std::uint64_t first = month > 0 ? month : to_unsigned(left).value_or(100);
    const std::uint64_t second = to_unsigned(right).value_or(100);
    if (first > 99 || second > 99) return std::nullopt;
    return ShortDate{static_cast<unsigned>(first), static_cast<unsigned>(second), month > 0};
  }

  std::string in_order() const { return fmt::format("month {} {}", first, second); }
  // Which number a spreadsheet takes for the month depends on the country.
  std::string in_any_order(std::string_view kind) const {
    return fmt::format("{} {} {}", kind, std::min(first, second), std::max(first, second));
  }
};

// A text of a later file matches a training value if they share a key. Some keys are given to one
// side only, so that 2-1 can match 1-Feb, and 1-Feb can match 1-2, while 2-1 never matches 1-2.
class MeaningKeys {
 public:
  MeaningKeys(std::string_view text, bool later, bool truth_values) : later_(later) {
    if (spells_missing(text) && text != "-") keys.emplace_back("missing");
    if (const auto truth = truth_in(text); truth && truth_values)
      keys.push_back(number_key(*truth ? "1" : "0"));
    if (text.find_first_of(kDecimalDigits) == text.npos) return;
    if (std::string key = number_key(text); !key.empty()) {
      keys.push_back(std::move(key));
      if (text.ends_with('%')) keys.push_back(hundredth_key(text));
    } else if (const auto date = ShortDate::in(text)) {
      add(*date);
    } else {
      add_full_date(text);
    }
  }

  static std::optional<bool> truth_in(std::string_view text) {
    constexpr std::array<std::string_view, 16> kWords = {
        "0",      "1",    "f",    "t",    "n",     "y",         "no",  "yes",
        "falsch", "wahr", "faux", "vrai", "falso", "verdadero", "0.0", "1.0"};
    if (const std::optional<bool> truth = truth_in_cell(text)) return truth;
    const auto* const found = std::ranges::find(kWords, lower_case(text.substr(0, 10)));
    return found != kWords.end() ? std::optional((found - kWords.begin()) % 2 == 1) : std::nullopt;
  }

  std::vector<std::string> keys;

 private:
  static std::string hundredth_key(std::string_view text) {
    return number_key(fmt::format("{:.15g}", number_in_cell(text, '.').value_or(0) / 100));
  }

  void add(const ShortDate& date) {
    if (date.named) keys.push_back(date.in_order());
    keys.push_back(date.in_any_order(date.named == later_ ? "to a date" : "from a date"));
  }

  void add_full_date(std::string_view text) {
    using namespace std::chrono;
    for (const DateOrder order : {DateOrder::kDayFirst, DateOrder::kMonthFirst}) {
      const std::optional<double> time = parse_date(text, order);
      if (!time) continue;
      keys.push_back(fmt::format("time {}", *time));
      if (!later_ || std::fmod(*time, kSecondsInDay) != 0) continue;
      // A spreadsheet completes a short date with this year, or with the first day of the month.
      const year_month_day date{sys_days(days(static_cast<int>(*time / kSecondsInDay)))};
      const unsigned month{date.month()};
      add({month, unsigned{date.day()}, true});
      if (date.day() == day(1)) add({month, static_cast<unsigned>(int{date.year()} % 100), true});
    }
  }

  bool later_;
};

// For a text such as 1.10, the version before it: 1.9. Otherwise empty.
std::string previous_version(std::string_view text) {
  const std::size_t point = text.find('.');
  const std::string_view minor = point != text.npos ? text.substr(point + 1) : "";
  const std::optional<std::uint64_t> number = to_unsigned(minor);
  if (!number || minor.starts_with('0') || !minor.ends_with('0')) return "";
  return fmt::format("{}.{}", text.substr(0, point), *number - 1);
}

// How far the number that a text was rounded from may lie from it, as a share of it.
double rounding_in(std::string_view text) {
  const std::size_t digits = significant_digits(text).size();
  if (text.find_first_of("eE") != text.npos && digits < kKeptDigits)
    return 5 * std::pow(10.0, -static_cast<double>(std::max(digits, kShownDigits)));
  if (!is_long_integer(text.substr(0, text.find('.'))) && text.find_first_of("eE") == text.npos)
    return 0;
  if (digits <= kKeptDigits) return 1e-14;
  return is_long_integer(text) || digits > kDoubleDigits ? 0 : 2e-15;  // It has been a double.
}

}  // namespace

std::string number_key(std::string_view text) {
  // Several points can only group thousands.
  const auto number = number_in_cell(text, std::ranges::count(text, '.') > 1 ? ',' : '.');
  if (!number) return "";
  // The rounded value gives the sign and the size, and the digits give the identity.
  return fmt::format("{:.0e} {}", *number + 0.0, significant_digits(text));
}

Respellings::Respellings(std::span<const std::string> values)
    : truth_values_(std::ranges::all_of(values, [](const std::string& value) {
        return spells_missing(value) || MeaningKeys::truth_in(value).has_value();
      })) {
  for (std::uint32_t place = 0; place < values.size(); ++place) {
    MeaningKeys meaning(values[place], false, truth_values_);
    for (std::string& key : meaning.keys) {
      std::vector<std::uint32_t>& places = by_key_[std::move(key)];
      if (places.size() < 2 && (places.empty() || places[0] != place)) places.push_back(place);
    }
    const std::optional<double> number = to_number(values[place]);
    if (number && std::abs(*number) >= kShownRounded) long_numbers_.emplace_back(*number, place);
  }
  std::ranges::sort(long_numbers_);
}

std::vector<std::uint32_t> Respellings::candidates(std::string_view text) const {
  std::vector<std::uint32_t> places;
  const auto add = [&](std::uint32_t place) {
    if (places.size() < 2 && std::ranges::count(places, place) == 0) places.push_back(place);
  };
  const double number = long_numbers_.empty() ? 0 : to_number(text).value_or(0);
  if (const double share = number != 0 ? rounding_in(text) : 0; share > 0) {
    const double slack = share * std::pow(10, std::floor(std::log10(std::abs(number))));
    auto near = std::ranges::lower_bound(long_numbers_, std::pair(number - slack, 0U));
    for (; near != long_numbers_.end() && near->first <= number + slack && places.size() < 2;
         ++near)
      add(near->second);
  }
  // After 1.9, 1.10 is a new version, and not 1.1 with another decimal.
  if (by_key_.empty() || by_key_.contains(number_key(previous_version(text)))) return places;
  const MeaningKeys meaning(text, true, truth_values_);
  for (const std::string& key : meaning.keys) {
    const auto found = by_key_.find(key);
    if (found != by_key_.end()) std::ranges::for_each(found->second, add);
  }
  return places;
}

}  // namespace schuss
