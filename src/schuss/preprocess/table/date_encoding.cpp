#include "schuss/preprocess/table/date_encoding.h"

#include <array>
#include <bitset>

#include "schuss/base/time_units.h"
#include "schuss/data/stored.h"

namespace schuss {
namespace {

constexpr std::array kOrderNames = {"day-first", "month-first", "unknown"};
constexpr std::array kFormNames = {"calendar", "hours",        "minutes", "serial",
                                   "seconds",  "milliseconds", "digits"};

}  // namespace

DateEncoding DateEncoding::learn(const NumberSample& sample, DateFormat format,
                                 const TrainingRows& training, const Responses& responses,
                                 std::size_t most_bins) {
  // Seconds from 1970 are no unit of the user's, so they are scaled whatever the options.
  PreprocessOptions options = training.options;
  if (options.scale == "none") options.scale = "standard";
  const TrainingRows scaled = {training.data,    training.rows, training.task,
                               training.answers, options,       training.doubts};
  DateEncoding encoding = {format, NumberEncoding::learn(sample, scaled, responses, most_bins)};

  std::bitset<12> months;
  std::bitset<7> weekdays;
  std::bitset<24> hours;
  for (const double seconds : sample.values) {
    if (std::isnan(seconds)) continue;
    const CalendarParts parts = calendar_parts(seconds);
    months.set(parts.month);
    weekdays.set(parts.weekday);
    hours.set(parts.hour);
  }
  const auto supports = [&](const auto& seen, std::size_t least) {
    return seen.count() >= least && sample.values.size() >= 4 * seen.count();
  };
  encoding.months = !format.is_clock() && supports(months, 4);
  encoding.weekdays = !format.is_clock() && supports(weekdays, 2);
  encoding.hours = supports(hours, 3);
  return encoding;
}

std::vector<Field> DateEncoding::fields() const {
  std::vector<Field> fields = {time.field()};
  if (months) fields.push_back({Field::kCategory, 12 + 1});
  if (weekdays) fields.push_back({Field::kCategory, 7 + 1});
  if (hours) fields.push_back({Field::kCategory, 24 + 1});
  for (Field& part : std::span(fields).subspan(1)) part.is_derived = true;
  return fields;
}

void DateEncoding::encode(double seconds, float* out) const {
  std::fill_n(out, width(), 0.0F);
  time.encode(seconds, out);
  out += time.width();
  const bool present = std::isfinite(seconds);
  const CalendarParts parts = calendar_parts(present ? seconds : 0);
  const auto write = [&](std::size_t part, std::size_t length) {
    if (time.is_field()) {
      *out++ = static_cast<float>(present ? part : length);
    } else {
      std::exchange(out, out + length)[part] = present ? 1 : 0;
    }
  };
  if (months) write(parts.month, 12);
  if (weekdays) write(parts.weekday, 7);
  if (hours) write(parts.hour, 24);
}

std::string DateEncoding::suffix(std::size_t feature) const {
  constexpr std::array kWeekdays = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                    "Friday", "Saturday", "Sunday"};
  if (time.is_field()) return "";
  if (feature > 0 && feature <= time.bins.size()) {
    const auto shown = [&](float z) {  // In hours or in years.
      return format.is_clock() ? time.original(z) / kSecondsInHour
                               : 1970 + time.original(z) / kSecondsInYear;
    };
    const Bin& bin = time.bins[feature - 1];
    return fmt::format(" from {:.2f} to {:.2f}", shown(bin.low), shown(bin.high));
  }
  if (feature < time.width()) return time.suffix(feature);
  feature -= time.width();
  if (months && feature < 12) return fmt::format(" in month {}", feature + 1);
  feature -= months ? 12 : 0;
  if (weekdays && feature < 7) return fmt::format(" on {}", kWeekdays[feature]);
  return fmt::format(" at hour {}", feature - (weekdays ? 7 : 0));
}

std::string DateEncoding::summary() const {
  return fmt::format("{}{}{}{}{}", format.is_clock() ? "time, as a number" : "date, as time",
                     months ? ", month" : "", weekdays ? ", weekday" : "", hours ? ", hour" : "",
                     time.drifts ? ", and drifting" : "");
}

Json DateEncoding::to_json() const {
  return {{"form", kFormNames.at(format.form)},
          {"order", kOrderNames.at(static_cast<std::size_t>(format.order))},
          {"time", time.to_json()},
          {"months", months},
          {"weekdays", weekdays},
          {"hours", hours}};
}

DateEncoding DateEncoding::from_json(const Json& json) {
  DateFormat format = {.order = stored::choice<DateOrder>(json, "order", kOrderNames)};
  if (json.contains("form"))
    format.form = stored::choice<DateFormat::Form>(json, "form", kFormNames);
  return {format, NumberEncoding::from_json(json.at("time")), json.at("months").get<bool>(),
          json.at("weekdays").get<bool>(), json.at("hours").get<bool>()};
}

}  // namespace schuss
