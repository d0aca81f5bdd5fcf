#include "schuss/pipeline/gross_labels.h"

#include <algorithm>
#include <cmath>

namespace schuss {

std::vector<RowIndex> rows_with_gross_labels(const Labels& labels, std::span<const RowIndex> rows) {
  constexpr std::size_t kMostGross = 3;
  constexpr std::size_t kLeastRows = 200;
  constexpr double kRanges = 100;
  std::vector<double> values;
  for (const RowIndex row : rows) values.push_back(labels.values[row]);
  if (!labels.names.empty() || values.size() < kLeastRows) return {};
  std::ranges::nth_element(values, values.begin() + kMostGross);
  const double least = values[kMostGross];
  std::ranges::nth_element(values, values.begin() + kMostGross, std::greater());
  const double greatest = values[kMostGross];
  const double reach = kRanges * (greatest - least);
  std::vector<RowIndex> gross;
  std::ranges::copy_if(rows, std::back_inserter(gross), [&](RowIndex row) {
    return reach > 0 &&
           (labels.values[row] < least - reach || labels.values[row] > greatest + reach);
  });
  return gross;
}

}  // namespace schuss
