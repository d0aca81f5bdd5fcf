#include "schuss/detect/column_decimals.h"

#include <algorithm>
#include <cstring>

#include "schuss/io/appender.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {

ColumnDecimals::ColumnDecimals(std::span<const std::size_t> columns, std::size_t row_size)
    : width_(columns.size()), row_size_(row_size) {
  for (const std::size_t column : columns) {
    const bool goes_on = !runs_.empty() && runs_.back().count < Run::kLongest &&
                         runs_.back().first + runs_.back().count == column;
    if (!goes_on) runs_.push_back({column, 0});
    ++runs_.back().count;
  }
}

void ColumnDecimals::parse(const Cells& cells, char point) {
  static_assert(Run::kLongest <= kernels::kTextMargin);
  const std::size_t count =
      width_ * std::ranges::count_if(cells.rows(), [&](Cells::Row row) { return is_whole(row); });
  std::uint32_t* before = room_for(before_, count + kernels::kTextMargin);
  std::uint32_t* after = room_for(after_, count + kernels::kTextMargin);
  const Cells::Bounds all = cells.bounds();
  for (const Cells::Row row : cells.rows()) {
    if (!is_whole(row)) continue;
    for (const Run run : runs_) {
      std::memcpy(before, all.before + row.first + run.first, Run::kLongest * sizeof *before);
      std::memcpy(after, all.after + row.first + run.first, Run::kLongest * sizeof *after);
      before += run.count;
      after += run.count;
    }
  }
  kernels::parse_decimals(all.text, before_.data(), {after_.data(), count}, point,
                          room_for(values_, count + kernels::kTextMargin));
  rows_given_ = 0;
}

}  // namespace schuss::detect
