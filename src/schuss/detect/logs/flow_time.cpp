#include "schuss/detect/logs/flow_time.h"

#include <fmt/chrono.h>

#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"

namespace schuss::detect {
namespace {

// A serial date with eight decimals is off by up to half a millisecond.
constexpr double kRoundingSeconds = 1e-3;
// Times in no order fall so often in a row once in billions of flows.
constexpr std::uint64_t kFallsOfNewestFirst = 12;
// Disorder within the short window does a count little harm.
constexpr double kHarmlessSeconds = 5;
constexpr std::size_t kSampledTimes = 8192;

// As syslog writes it: "Jan  2 17:43:52". It counts from the start of a leap year.
std::optional<double> time_without_year(std::string_view text) {
  constexpr double kStartOf1972 = 730 * kSecondsInDay;
  if (text.empty() || text[0] <= '9' || text.find(':') == text.npos) return std::nullopt;
  const std::optional<double> time = parse_date(std::string(text) + " 1972", DateOrder::kDayFirst);
  return time ? std::optional(*time - kStartOf1972) : std::nullopt;
}

// As in 1.713.684.401,5 or 1,713,684,401.5.
std::optional<double> spreadsheet_number(std::string_view text) {
  const std::optional<double> number = number_in_cell(text, ',');
  return number ? number : number_in_cell(text, '.');
}

}  // namespace

std::optional<double> parse_time(std::string_view text, DateOrder order) {
  std::optional<double> time = to_number(text);
  if (time > kLargestSeconds) time = date_in_digits(*time).value_or(*time);
  if (!time && order == DateOrder::kMonthFirst) time = parse_date(text, order);
  if (!time) time = parse_date(text, DateOrder::kDayFirst);
  if (!time) time = parse_date(text, DateOrder::kMonthFirst);
  if (!time) time = time_without_year(text);
  if (!time) time = spreadsheet_number(text);
  if (!time) time = parse_duration(text);
  while (time && std::abs(*time) > kLargestSeconds) *time /= 1000;
  return time;
}

bool looks_like_time(std::string_view text) {
  if (looks_like_duration(text)) return false;
  const std::optional<double> time = parse_time(text);
  if (!time) return DateFormat{DateFormat::kHours}.seconds_of(text).has_value();
  const bool is_number = to_number(text) || spreadsheet_number(text);
  return !is_number || date_in_digits(*time) || (*time >= 1e9 && *time < 3e9);
}

std::optional<double> parse_duration(std::string_view text) {
  if (std::ranges::count(text, ':') == 1) return std::nullopt;
  return DateFormat{DateFormat::kHours}.seconds_of(text);
}

bool looks_like_duration(std::string_view text) {
  return (text.starts_with('P') || text.find(" day") != text.npos) && parse_duration(text);
}

// The same numbers could be seconds into a day. Of the two readings, this takes the one in which
// the median gap between flows is nearer to a second, on a logarithmic scale.
bool are_serial_dates(std::span<const std::string> values) {
  std::vector<double> times;
  for (const std::string& text : values.first(std::min<std::size_t>(values.size(), 100))) {
    const std::optional<double> time = parse_time(text);
    if (time && !DateFormat::is_recent_serial(*time)) return false;
    if (time) times.push_back(*time);
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  if (times.size() < 2) return !times.empty();
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  std::sort(times.begin() + 1, times.end());
  return times[times.size() / 2] < 1 / std::sqrt(kSecondsInDay);
}

std::optional<double> TimeReading::seconds_of(std::string_view text) const {
  const std::optional<double> time = parse_time(text, order);
  return time ? std::optional(seconds_of(*time)) : std::nullopt;
}

double TimeReading::seconds_of(double number) const {
  constexpr double kLargestSerial = 1e6;
  if (unit == TimeUnit::kUptime) return number / 1000;
  const bool is_serial = unit == TimeUnit::kSerialDays && number < kLargestSerial;
  if (!is_serial) return number;
  // Spreadsheets keep milliseconds, and the rest is the rounding of a day's fraction.
  return std::round((number - DateFormat::kSerialOf1970) * kSecondsInDay * 1000) / 1000;
}

std::string utc_text(double time) {
  const double millis = std::round(time * 1000);
  const double seconds = std::floor(millis / 1000);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03.0f}Z",
                     fmt::gmtime(static_cast<std::time_t>(seconds)), millis - 1000 * seconds);
}

double TimeResolution::advance(double time) {
  if (time != last_) {
    last_ = time;
    std::uint8_t unit = 0;
    while (unit + 1U < kUnits.size() &&
           time - round_down(time, kUnits[unit + 1]) < kRoundingSeconds) {
      ++unit;
    }
    recent_ = {unit, recent_[0], recent_[1], recent_[2]};
    current_ = unit == 0 ? 0 : std::ranges::min(recent_);
  }
  ++flows_[current_];
  return kUnits[current_];
}

double TimeResolution::usual() const {
  return kUnits[std::ranges::max_element(flows_) - flows_.begin()];
}

double TimeResolution::round_down(double time, double resolution) {
  return static_cast<double>(static_cast<std::int64_t>((time + kRoundingSeconds) / resolution)) *
         resolution;
}

double LogClock::advance(double time) {
  const double step = time - std::exchange(last_, time);
  if (flows_ > 0) travelled_ += std::abs(step);
  least_ = std::min(least_, time);
  greatest_ = std::max(greatest_, time);
  falls_ = (falls_ + (step < 0)) * (step <= 0);
  if (falls_ >= kFallsOfNewestFirst) shift_ -= 2 * step;
  if (flows_++ % kBatch == 0) start_batch(time);
  latest_ = std::max(latest_, time + shift_);
  return time + shift_;
}

void LogClock::start_batch(double time) {
  latest_before_ = std::exchange(latest_, -HUGE_VAL);
  if (flows_ <= sample_.size() * stride_) return;
  sample_.push_back(time);
  if (sample_.size() < kSampledTimes) return;
  for (std::size_t i = 0; i < kSampledTimes / 2; ++i) sample_[i] = sample_[2 * i];
  sample_.resize(kSampledTimes / 2);
  stride_ *= 2;
}

// A log that is sorted by another column runs through the same period once for each value. So
// between two flows that are neighbours in time, it often goes far ahead of both. One in time order
// does that only for a very long flow, and for files in another order only where they meet.
bool LogClock::retraces_its_times() const {
  constexpr double kLongFlowSeconds = 900;
  constexpr std::size_t kFewestPairs = 8;
  constexpr std::size_t kPairsPerParted = 25;  // Zeek's own logs have under one in a hundred.
  const double range = greatest_ - least_;
  const double far = std::clamp(range / 4, kHarmlessSeconds, kLongFlowSeconds);
  std::vector<const double*> by_time;
  for (const double& time : sample_) by_time.push_back(&time);
  std::ranges::sort(by_time, {}, [](const double* time) { return std::pair(*time, time); });
  std::size_t parted = 0;
  double fallen = 0;
  for (std::size_t i = 1; i < by_time.size(); ++i) {
    const auto [first, last] = std::minmax(by_time[i - 1], by_time[i]);
    parted += std::any_of(first, last, [&](double time) { return time > *by_time[i] + far; });
    fallen += std::max(sample_[i - 1] - sample_[i], 0.0);
  }
  // Times without a date start again with each day or capture.
  constexpr double kYearSeconds = 365 * kSecondsInDay;
  constexpr double kMostRestarts = 10;
  if (greatest_ < kYearSeconds && fallen < kMostRestarts * range) return false;
  return parted >= kFewestPairs && parted * kPairsPerParted > sample_.size();
}

// Between times in no order, the mean step is about a third of their range.
bool LogClock::is_shuffled() const {
  const double least_step = std::max<double>(kHarmlessSeconds, (greatest_ - least_) / 8);
  return flows_ >= 100 &&
         (travelled_ > least_step * static_cast<double>(flows_) || retraces_its_times());
}

}  // namespace schuss::detect
