// Rows under a header that describe the columns, with units such as kg, [°C] or (USD).
#pragma once

#include "schuss/io/table/first_rows.h"

namespace schuss {

/// How many of a table's first rows the answer rests on.
inline constexpr std::size_t kUnitWitnessRows = 200;

/// How many of the first rows are of that kind. Data loggers write up to three.
std::size_t count_unit_rows(const FirstRows& table);

/// Says that the `unit_rows` of a head were skipped.
std::string units_notice(std::string_view file, const TableHead& head);

}  // namespace schuss
