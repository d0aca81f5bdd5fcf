// A column of dates as features: the time as a number, then the month, weekday and hour as
// categories, each where the training rows cover enough of its cycle. If the time is a Field,
// so is each of those.
#pragma once

#include <string>

#include "schuss/data/dates.h"
#include "schuss/preprocess/table/number_encoding.h"

namespace schuss {

struct DateEncoding {
  DateFormat format;
  NumberEncoding time;
  bool months = false;
  bool weekdays = false;
  bool hours = false;

  /// `sample` holds seconds from 1970. The rest is as for NumberEncoding.
  static DateEncoding learn(const NumberSample& sample, DateFormat format,
                            const TrainingRows& training, const Responses& responses,
                            std::size_t most_bins);
  static DateEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const {
    if (time.is_field())
      return 1 + std::size_t{months} + std::size_t{weekdays} + std::size_t{hours};
    return time.width() + (months ? 12 : 0) + (weekdays ? 7 : 0) + (hours ? 24 : 0);
  }
  std::vector<Field> fields() const;
  /// Writes width() features.
  void encode(double seconds, float* out) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;
};

}  // namespace schuss
