// Dates and times in text.
#pragma once

#include <optional>
#include <string_view>

namespace schuss {

enum class DateOrder { kDayFirst, kMonthFirst, kUnknown };

/// Seconds from 1970 in UTC. Takes 2024-01-31, 2024/1/31, 31.01.2024, 31 Jan 2024, Jan 31, 2024 and
/// 2024-01, with a time such as 13:45, T13:45:10.5+01:00 or 1:45 PM. `order` matters only for
/// 01/02/2024 and 01-02-2024; if it is unknown, they must be dates in one order only.
std::optional<double> parse_date(std::string_view text, DateOrder order);

/// Each counts from 0, and weekdays from Monday.
struct CalendarParts {
  unsigned month;
  unsigned weekday;
  unsigned hour;
};

CalendarParts calendar_parts(double seconds);

}  // namespace schuss
