#include "schuss/io/table/totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace schuss {

void TotalsFinder::add(std::span<const Column> columns, std::size_t rows) {
  constexpr std::size_t kSpreadsheetRows = std::size_t{1} << 20;
  constexpr std::size_t kColumnsTried = 3;
  rows_ += rows;
  if (rows_ > kSpreadsheetRows) return tallies_.clear();
  std::size_t tried = 0;
  for (const Column& column : columns) {
    if (column.numbers.empty() || tried == kColumnsTried) continue;
    Tally& tally = tried++ < tallies_.size() ? tallies_[tried - 1] : tallies_.emplace_back();
    for (const double next : column.numbers) {
      const double value = std::exchange(tally.last, next);
      if (std::isnan(value)) continue;
      tally.sum += value;
      tally.largest = std::max(tally.largest, std::abs(value));
    }
  }
}

bool TotalsFinder::are_totals() const {
  return rows_ >= 8 && std::ranges::any_of(tallies_, [](const Tally& tally) {
           return std::abs(tally.sum) > 3 * tally.largest &&
                  std::abs(tally.last / tally.sum - 1) < 1e-6;
         });
}

bool TotalsFinder::could_be_totals() const {
  return std::ranges::any_of(
      tallies_, [](const Tally& tally) { return std::abs(tally.last) > 3 * tally.largest; });
}

}  // namespace schuss
