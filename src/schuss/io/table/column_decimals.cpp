#include "schuss/io/table/column_decimals.h"

#include <cstring>

#include "schuss/io/appender.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {

ColumnDecimals::ColumnDecimals(std::span<const std::size_t> columns) : width_(columns.size()) {
  for (const std::size_t column : columns) {
    const bool goes_on = !runs_.empty() && runs_.back().count < Run::kLongest &&
                         runs_.back().first + runs_.back().count == column;
    if (!goes_on) runs_.push_back({column, 0});
    ++runs_.back().count;
  }
}

double* ColumnDecimals::parse(const Cells& cells, std::span<const std::uint32_t> firsts,
                              char point) {
  static_assert(Run::kLongest <= kernels::kTextMargin);
  const std::size_t count = width_ * firsts.size();
  std::uint32_t* before = room_for(before_, count + kernels::kTextMargin);
  std::uint32_t* after = room_for(after_, count + kernels::kTextMargin);
  const Cells::Bounds all = cells.bounds();
  for (const std::uint32_t first : firsts) {
    for (const Run run : runs_) {
      std::memcpy(before, all.before + first + run.first, Run::kLongest * sizeof *before);
      std::memcpy(after, all.after + first + run.first, Run::kLongest * sizeof *after);
      before += run.count;
      after += run.count;
    }
  }
  kernels::parse_decimals(all.text, before_.data(), {after_.data(), count}, point,
                          room_for(values_, count + kernels::kTextMargin));
  return values_.data();
}

}  // namespace schuss
