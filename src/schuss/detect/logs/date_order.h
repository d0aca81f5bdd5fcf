// Whether a log's dates, such as 01/02/2024, have the day or the month first.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "schuss/data/dates.h"

namespace schuss::detect {

/// A date decides the order if it has a field over 12. So do two dates in a row that are a day
/// apart in one order and a month apart in the other.
class DateOrderEvidence {
 public:
  /// Takes times in the order of their log, and passes over those of other forms.
  void add(std::string_view time);
  void add(std::span<const std::string> times);

  /// The first that was decided.
  DateOrder order() const { return order_; }
  /// Whether there were dates of this form, and none decided the order.
  bool is_undecided() const { return last_ && order_ == DateOrder::kUnknown; }
  /// A date whose two readings differ. Empty if there was none.
  const std::string& ambiguous() const { return ambiguous_; }

 private:
  struct Readings {
    double day_first;
    double month_first;
  };

  DateOrder order_ = DateOrder::kUnknown;
  std::optional<Readings> last_;
  std::string ambiguous_;
};

}  // namespace schuss::detect
