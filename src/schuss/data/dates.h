// Dates and times in text.
#pragma once

#include <optional>
#include <string_view>

namespace schuss {

enum class DateOrder { kDayFirst, kMonthFirst, kUnknown };

/// Seconds from 1970 in UTC. Takes 2024-01-31, 2024/1/31, 31.01.2024, 31 Jan 2024, Wed, Jan 31,
/// 2024, 2024-01 and Jan 2024, with a time such as 13:45, T13:45:10.5+01:00 or 1:45 PM; and
/// 20240131, 20240131T134510Z or what date_in_digits takes. `order` matters only for 01/02/2024 and
/// 01-02-2024; if it is unknown, they must be dates in one order only.
std::optional<double> parse_date(std::string_view text, DateOrder order);

/// The same for 20240131, 202401311345 or 20240131134510, in the years from 1900 to 2099. Few other
/// numbers of those sizes pass.
std::optional<double> date_in_digits(double number);

/// From 1, for an English name in lower case, or three or more of its first letters. Otherwise 0.
unsigned month_named(std::string_view name);

/// How a column writes its times.
struct DateFormat {
  enum Form {
    kCalendar,      ///< As parse_date takes them.
    kHours,         ///< A time of day or a duration: 13:45, 1:45:10 PM or 100:00.
    kMinutes,       ///< The same, except that 59:30 is minutes and seconds.
    kSerial,        ///< Days from the end of 1899, as spreadsheets count them.
    kSeconds,       ///< From 1970.
    kMilliseconds,  ///< From 1970.
    kDigits,        ///< As date_in_digits takes them, with 0 for none.
  };
  static constexpr double kSerialOf1970 = 25'569;
  /// Whether a number, as a spreadsheet's date, lies from 2000 to 2050.
  static bool is_recent_serial(double number) { return number >= 36'526 && number < 54'789; }

  Form form = kCalendar;
  DateOrder order = DateOrder::kUnknown;

  /// The form in which a number is a date of about the last or the next century, if it has one.
  static std::optional<Form> form_of(double number);

  bool is_clock() const { return form == kHours || form == kMinutes; }
  /// A spreadsheet may turn any date into a serial number, so kCalendar takes those too.
  std::optional<double> seconds_of(std::string_view text) const;
  std::optional<double> seconds_of(double number) const;
};

/// Each counts from 0, and weekdays from Monday.
struct CalendarParts {
  unsigned month;
  unsigned weekday;
  unsigned hour;
};

CalendarParts calendar_parts(double seconds);

}  // namespace schuss
