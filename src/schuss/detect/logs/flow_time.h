// Flows' times: their units, their resolution and their order.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/time_units.h"
#include "schuss/data/dates.h"

namespace schuss::detect {

/// A larger time is in a smaller unit.
inline constexpr double kLargestSeconds = 1e11;

/// How the training data wrote its times.
struct TimeFormat {
  bool is_calendar = false;  ///< They are moments in the calendar, and not seconds into a capture.
  double resolution = 0;     ///< 1 for whole seconds, 60 for whole minutes, and 0 for finer ones.
  DateOrder order = DateOrder::kUnknown;
};

/// Seconds from 1970, from a date or from a number of seconds, milliseconds or less. A time of day
/// counts from midnight. A date is read in `order` if it can be, and by default day first.
std::optional<double> parse_time(std::string_view text, DateOrder order = DateOrder::kUnknown);

/// What a column's numbers count, where one alone cannot show it.
enum class TimeUnit : std::uint8_t {
  kAny,
  kSerialDays,
  kUptime,  ///< Milliseconds since a router started.
};

/// How to read one file's times.
struct TimeReading {
  TimeUnit unit = TimeUnit::kAny;
  DateOrder order = DateOrder::kUnknown;

  std::optional<double> seconds_of(std::string_view text) const;
  double seconds_of(double number) const;
};

/// As in RFC 3339: 2024-04-21T07:25:00.250Z.
std::string utc_text(double time);

/// Whether it is a date, a time of day, or a count from 1970 to a day in 2001 to 2065.
bool looks_like_time(std::string_view text);

/// Seconds, from 0 days 00:01:05, 0:01:05 or PT1M5S. 1:05 could be hours or minutes.
std::optional<double> parse_duration(std::string_view text);
/// Whether it is a duration that cannot be a time of day.
bool looks_like_duration(std::string_view text);

/// Whether a column's first values are a spreadsheet's serial dates, which count days.
bool are_serial_dates(std::span<const std::string> values);

/// Follows the resolution to which a log's times are rounded.
class TimeResolution {
 public:
  /// Takes each flow's time in turn. Returns the largest unit of which the last few distinct times
  /// are all multiples, or 0 if that is below a second.
  double advance(double time);
  /// The resolution that most flows had.
  double usual() const;

  /// `time` rounded down to a multiple of `resolution`.
  static double round_down(double time, double resolution);

 private:
  static constexpr std::array<double, 8> kUnits = {
      0, 1, 10, 60, 300, 600, kSecondsInHour, kSecondsInDay};

  double last_ = NAN;
  std::array<std::uint8_t, 4> recent_ = {7, 7, 7, 7};  // Places in kUnits, as is the next.
  std::uint8_t current_ = 0;
  std::array<std::uint64_t, kUnits.size()> flows_{};
};

/// Makes a log's times run forwards, even if it has its newest flows first.
class LogClock {
 public:
  static constexpr std::uint32_t kBatch = 16;

  /// Takes each flow's own time in turn, and gives that by which to count it.
  double advance(double time);
  /// The latest of the last one or two batches of times that it gave.
  double recent() const { return std::max(latest_, latest_before_); }
  /// Whether the times are in no order, or in that of another column, so that counts mean little.
  bool is_shuffled() const;

 private:
  void start_batch(double time);
  bool retraces_its_times() const;

  double last_ = 0;
  double shift_ = 0;
  std::uint64_t falls_ = 0;  // Since the time last rose.
  std::uint64_t flows_ = 0;
  double latest_ = -HUGE_VAL;  // In this batch of flows, and in the one before.
  double latest_before_ = -HUGE_VAL;
  double least_ = HUGE_VAL;  // Of the flows' own times, as are the next.
  double greatest_ = -HUGE_VAL;
  double travelled_ = 0;
  std::vector<double> sample_;  // The own times of flows that are `stride_` apart.
  std::uint64_t stride_ = kBatch;
};

}  // namespace schuss::detect
