#include "schuss/data/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"

namespace schuss {
namespace {

double seconds_at(std::chrono::year_month_day day) {
  return std::chrono::sys_days(day).time_since_epoch().count() * kSecondsInDay;
}

// Reads a text from the left. What does not match makes `good_` false.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  std::optional<double> scan(DateOrder order) {
    if (rest_.starts_with('[') && rest_.ends_with(']')) rest_ = rest_.substr(1, rest_.size() - 2);
    skip_weekday();
    const std::chrono::year_month_day day = starts_with_digits(8) ? joined_date() : date(order);
    double seconds = 0;
    if (!rest_.empty()) {
      // Kibana puts an @ before the time, a web server's log a colon, and Suricata's a hyphen.
      const bool joined = next() == ':' || (next() == '-' && std::ranges::count(rest_, ':') > 1);
      good_ = skip(joined ? ":-" : "Tt, @") && good_;
      if (rest_.starts_with("at ")) rest_.remove_prefix(3);
      seconds = starts_with_digits(4) ? joined_clock() : clock(25, false);
      seconds -= zone_offset();
    }
    if (!good_ || !rest_.empty() || !day.ok()) return std::nullopt;
    return seconds_at(day) + seconds;
  }

  std::optional<double> scan_clock(bool minutes_first) {
    if (next() == 'P') return iso_duration();
    const std::optional<double> days = whole_days();
    if (days && rest_.empty()) return *days * kSecondsInDay;
    if (rest_.size() < rest_.find(':') + 3) return std::nullopt;  // 3:1 is a score or a ratio.
    const double seconds = days.value_or(0) * kSecondsInDay + clock(10'000, minutes_first && !days);
    return good_ && rest_.empty() ? std::optional(seconds) : std::nullopt;
  }

 private:
  struct Part {
    int value = 0;
    std::size_t digits = 0;  // 0 for the name of a month.
  };

  bool skip(std::string_view characters) {
    const std::size_t count = std::min(rest_.find_first_not_of(characters), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }
  char next() const { return rest_.empty() ? '\0' : rest_.front(); }

  bool starts_with_digits(std::size_t count) const {
    return rest_.size() >= count && rest_.find_first_not_of("0123456789") >= count;
  }

  Part digits(std::size_t most) {
    Part part;
    for (; part.digits < most && next() >= '0' && next() <= '9'; ++part.digits) {
      part.value = 10 * part.value + (next() - '0');
      rest_.remove_prefix(1);
    }
    good_ = good_ && part.digits > 0;
    return part;
  }

  int below(int limit) {
    const int value = digits(2).value;
    good_ = good_ && value < limit;
    return value;
  }

  std::string letters() {
    std::size_t count = 0;
    while (count < rest_.size() && (rest_[count] | 0x20) >= 'a' && (rest_[count] | 0x20) <= 'z')
      ++count;
    return lower_case(std::exchange(rest_, rest_.substr(count)).substr(0, count));
  }

  // The start of a duration as pandas and Python write it: "-1 days +23:00:00", "1 day, 2:03:04".
  std::optional<double> whole_days() {
    const std::size_t word = rest_.find(" day");
    const auto days = word != rest_.npos ? to_number(rest_.substr(0, word)) : std::nullopt;
    if (!days) return std::nullopt;
    rest_.remove_prefix(word + 4);
    skip("s, +");
    return days;
  }

  // "P1DT2H3M4.5S" or "PT90S". Years and months have no fixed length, and are not taken.
  std::optional<double> iso_duration() {
    std::optional<double> seconds;
    const auto take = [&](char unit, double length) {
      const std::size_t end = rest_.find(unit);
      const auto count = end != rest_.npos ? to_number(rest_.substr(0, end)) : std::nullopt;
      if (!count) return;
      seconds = seconds.value_or(0) + *count * length;
      rest_.remove_prefix(end + 1);
    };
    rest_.remove_prefix(1);
    take('D', kSecondsInDay);
    if (skip("T")) {
      take('H', kSecondsInHour);
      take('M', 60);
      take('S', 1);
    }
    return rest_.empty() ? seconds : std::nullopt;
  }

  void skip_weekday() {
    constexpr std::array<std::string_view, 7> kWeekdays = {
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    const std::string_view whole = rest_;
    const std::string name = letters();
    const auto is_it = [&](std::string_view full) { return full.starts_with(name); };
    if (name.size() < 3 || std::ranges::none_of(kWeekdays, is_it) || !skip("., ")) rest_ = whole;
  }

  Part ordinal(Part part) {
    for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
      if (part.digits <= 2 && rest_.starts_with(suffix)) rest_.remove_prefix(suffix.size());
    }
    return part;
  }

  // C's ctime and the date command write the year last: "Sat Jan  2 17:43:52 UTC 2027". It is taken
  // off the end, and the time is left to be read.
  std::optional<Part> year_after_time() {
    const std::size_t colon = rest_.find(':');
    if (colon > 2 || rest_.size() < colon + 8 || rest_[rest_.size() - 5] != ' ')
      return std::nullopt;
    const std::optional<std::uint64_t> year = to_unsigned(rest_.substr(rest_.size() - 4));
    if (!year) return std::nullopt;
    rest_.remove_suffix(5);
    return Part{static_cast<int>(*year), 4};
  }

  Part date_part() {
    const std::string name = letters();
    if (name.empty()) return ordinal(digits(4));
    const unsigned month = month_named(name);
    good_ = good_ && month > 0;
    return {static_cast<int>(month), 0};
  }

  std::chrono::year_month_day date(DateOrder order) {
    const Part first = date_part();
    const char mark = next();
    good_ = skip("-/., ") && good_;
    const Part second = date_part();
    if (rest_.empty() && first.digits == 0 && second.digits == 4) {
      return std::chrono::year(second.value) / first.value / 1;
    }
    const bool month_only = rest_.empty() && first.digits == 4 && mark == '-' && second.digits == 2;
    const bool named = first.digits == 0 || second.digits == 0;
    good_ = good_ && (month_only || named || (next() == mark && mark != ' ' && mark != ','));
    const char* const gap = rest_.data();
    skip("-/., ");
    const std::optional<Part> late_year = named ? year_after_time() : std::nullopt;
    if (late_year) rest_ = {gap, rest_.data() + rest_.size()};
    const Part third = month_only ? Part{1, 1} : late_year ? *late_year : digits(4);
    good_ = good_ && (next() != ':' || third.digits == 4);  // In "Jan 2 17:03:52", 17 is no year.
    const auto make = [](int year, Part month, Part day) {
      return std::chrono::year(year) / std::min(month.value, 13) / std::min(day.value, 32);
    };
    if (first.digits == 4) return make(first.value, second, third);
    // Without a full year, 1.2.10 is a version and 10-11-12 could be anything.
    good_ = good_ && (third.digits == 4 || (third.digits == 2 && (named || mark == '/')));
    const int year = third.value + (third.digits == 4 ? 0 : third.value < 69 ? 2000 : 1900);
    const bool month_first =
        named ? first.digits == 0 : mark != '.' && order == DateOrder::kMonthFirst;
    return month_first ? make(year, first, second) : make(year, second, first);
  }

  std::chrono::year_month_day joined_date() {
    const std::chrono::year year(digits(4).value);
    const int month = below(13);
    return year / month / below(32);
  }

  double joined_clock() {
    double seconds = kSecondsInHour * below(25);
    seconds += 60 * below(60);
    if (starts_with_digits(2)) seconds += below(61);
    skip("Zz");
    return seconds;
  }

  double clock(int hours_below, bool minutes_first) {
    int hour = digits(4).value;
    good_ = skip(":") && good_ && hour < hours_below;
    double seconds = 60 * below(60);
    if (skip(":")) {
      seconds += below(61);
    } else if (minutes_first) {
      seconds = 60 * std::exchange(hour, 0) + seconds / 60;
    }
    if (skip(".,")) {
      const Part fraction = digits(9);
      seconds += fraction.value / std::pow(10, fraction.digits);
    }
    skip(" ");
    const std::string_view zone = rest_;
    const std::string word = letters();
    if (word == "am" || word == "pm") {
      hour = hour % 12 + (word == "pm" ? 12 : 0);
    } else if (word != "z" && word != "utc" && word != "gmt") {
      rest_ = zone;
    }
    return kSecondsInHour * hour + seconds;
  }

  // A name, an offset, or an offset with its name after it, as Go and JavaScript write it.
  double zone_offset() {
    skip(" ");
    const double named = named_zone(letters());
    const int sign = next() == '-' ? -1 : 1;
    if (!skip("+-")) return named;
    const int hours = below(24);
    skip(":");
    const double offset =
        sign * (kSecondsInHour * hours + (starts_with_digits(1) ? 60 * below(60) : 0));
    if (skip(" ")) {
      if (rest_.starts_with('(') && rest_.ends_with(')')) rest_ = {};
      letters();
    }
    return offset;
  }

  // The names of RFC 5322, and those of Europe and East Asia that have only one usual meaning.
  double named_zone(std::string_view name) {
    using Zone = std::pair<std::string_view, int>;
    constexpr Zone kZones[] = {{"", 0},     {"utc", 0},  {"gmt", 0},   {"est", -5}, {"edt", -4},
                               {"cst", -6}, {"cdt", -5}, {"mst", -7},  {"mdt", -6}, {"pst", -8},
                               {"pdt", -7}, {"wet", 0},  {"west", 1},  {"bst", 1},  {"cet", 1},
                               {"cest", 2}, {"eet", 2},  {"eest", 3},  {"msk", 3},  {"hkt", 8},
                               {"jst", 9},  {"kst", 9},  {"aest", 10}, {"aedt", 11}};
    const Zone* const zone = std::ranges::find(kZones, name, &Zone::first);
    good_ = good_ && zone != std::end(kZones);
    return good_ ? kSecondsInHour * zone->second : 0;
  }

  std::string_view rest_;
  bool good_ = true;
};

}  // namespace

unsigned month_named(std::string_view name) {
  constexpr std::array<std::string_view, 12> kNames = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const auto* const found =
      std::ranges::find_if(kNames, [&](auto full) { return full.starts_with(name); });
  return name.size() >= 3 && found != kNames.end() ? found - kNames.begin() + 1 : 0;
}

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  if (text.size() < 6 || text.size() > 80) return std::nullopt;
  if (const std::optional<double> number = to_number(text)) return date_in_digits(*number);
  if (order != DateOrder::kUnknown) return DateScanner(text).scan(order);
  const std::optional<double> day_first = DateScanner(text).scan(DateOrder::kDayFirst);
  if (day_first && text.find_first_not_of("0123456789") == 4) return day_first;
  const std::optional<double> month_first = DateScanner(text).scan(DateOrder::kMonthFirst);
  if (day_first && month_first && day_first != month_first) return std::nullopt;
  return day_first ? day_first : month_first;
}

std::optional<double> date_in_digits(double number) {
  const double full = number * (number < 1e8 ? 1e6 : number < 1e12 ? 100 : 1);
  if (number != std::floor(number) || full < 1900e10 || full >= 2100e10) return std::nullopt;
  const auto digits = static_cast<std::int64_t>(full);
  const auto pair = [&](std::int64_t place) { return static_cast<int>(digits / place % 100); };
  const auto day = std::chrono::year(static_cast<int>(digits / 10'000'000'000)) /
                   pair(100'000'000) / pair(1'000'000);
  if (!day.ok() || pair(10'000) > 23 || pair(100) > 59 || pair(1) > 59) return std::nullopt;
  return seconds_at(day) + kSecondsInHour * pair(10'000) + 60 * pair(100) + pair(1);
}

std::optional<DateFormat::Form> DateFormat::form_of(double number) {
  if (date_in_digits(number)) return kDigits;
  if (number >= 7306 && number < 73'051) return kSerial;  // From 1920 to 2100.
  if (number >= 3e8 && number < 4e9) return kSeconds;     // From 1979 to 2096.
  if (number >= 3e11 && number < 4e12) return kMilliseconds;
  return std::nullopt;
}

std::optional<double> DateFormat::seconds_of(std::string_view text) const {
  if (is_clock()) return DateScanner(text).scan_clock(form == kMinutes);
  if (const std::optional<double> seconds = parse_date(text, order)) return seconds;
  const std::optional<double> number = to_number(text);
  if (!number || (form == kCalendar && form_of(*number) != kSerial)) return std::nullopt;
  return seconds_of(*number);
}

std::optional<double> DateFormat::seconds_of(double number) const {
  if (form == kDigits && (number == 0 || !std::isfinite(number))) return std::nan("");
  const bool takes_any = form == kCalendar || form == kDigits;
  const Form own = takes_any ? form_of(number).value_or(form) : form;
  if (own == kDigits) return date_in_digits(number);
  if (own == kSerial) {
    // Few times of day are exact as fractions, and 13:00 must not become 12:59.
    return std::nearbyint((number - kSerialOf1970) * kSecondsInDay);
  }
  return form == kMilliseconds ? number / 1000 : number;
}

CalendarParts calendar_parts(double seconds) {
  using namespace std::chrono;
  const double exact_days =
      std::clamp(seconds / kSecondsInDay, -1e7, 1e7);  // The calendar's range.
  const double whole_days = std::floor(exact_days);
  const sys_days day{days(static_cast<int>(whole_days))};
  const double hour =
      std::clamp((seconds - whole_days * kSecondsInDay) / kSecondsInHour, 0.0, 23.0);
  return {static_cast<unsigned>(year_month_day(day).month()) - 1, weekday(day).iso_encoding() - 1,
          static_cast<unsigned>(hour)};
}

}  // namespace schuss
