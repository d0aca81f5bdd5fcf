#include "schuss/detect/logs/date_order.h"

#include <cmath>

#include "schuss/base/time_units.h"

namespace schuss::detect {
namespace {

// As 1/2/2024 and 01-02-2024 do, and neither 2024-01-02 nor 01-Feb-2024.
bool starts_with_day_and_month(std::string_view time) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t first = time.find_first_of(kDigits);
  const std::size_t mark = time.find_first_not_of(kDigits, first);
  return mark != time.npos && mark - first <= 2 && (time[mark] == '/' || time[mark] == '-') &&
         time.find_first_of(kDigits, mark) == mark + 1;
}

}  // namespace

void DateOrderEvidence::add(std::string_view time) {
  constexpr double kNextDay = 2 * kSecondsInDay;
  constexpr double kNextMonth = 25 * kSecondsInDay;
  if (order_ != DateOrder::kUnknown || !starts_with_day_and_month(time)) return;
  const std::optional<double> day_first = parse_date(time, DateOrder::kDayFirst);
  const std::optional<double> month_first = parse_date(time, DateOrder::kMonthFirst);
  if (!day_first || !month_first) {
    if (day_first || month_first)
      order_ = day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    return;
  }
  if (ambiguous_.empty() && day_first != month_first) ambiguous_ = time;
  if (last_) {
    const double day_first_gap = std::abs(*day_first - last_->day_first);
    const double month_first_gap = std::abs(*month_first - last_->month_first);
    if (day_first_gap < kNextDay && month_first_gap > kNextMonth) order_ = DateOrder::kDayFirst;
    if (month_first_gap < kNextDay && day_first_gap > kNextMonth) order_ = DateOrder::kMonthFirst;
  }
  last_ = {*day_first, *month_first};
}

void DateOrderEvidence::add(std::span<const std::string> times) {
  for (const std::string& time : times) add(time);
}

}  // namespace schuss::detect
