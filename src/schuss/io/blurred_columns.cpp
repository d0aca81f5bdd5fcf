#include "schuss/io/blurred_columns.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/quantile.h"
#include "schuss/preprocess/table/number_encoding.h"

namespace schuss {

bool is_blurred_by_floats(std::span<double> values, Constants counted) {
  const auto is_missing = [](double x) { return std::isnan(x); };
  values = {values.begin(), std::remove_if(values.begin(), values.end(), is_missing)};
  if (values.empty()) return false;
  const double median = median_of(values);
  std::size_t close = 0;
  double spread = 0;
  bool rounded = false;
  for (const double value : values) {
    if (value != median && !needs_origin(median, std::abs(value - median))) continue;
    ++close;
    spread = std::max(spread, std::abs(value - median));
    rounded = rounded || value != static_cast<float>(value);
  }
  return rounded && 2 * close >= values.size() &&
         (counted == Constants::kAll || needs_origin(median, spread));
}

}  // namespace schuss
