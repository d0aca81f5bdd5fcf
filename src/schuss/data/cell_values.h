// What the text in a table's cell stands for.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace schuss {

/// Without white space or no-break spaces at either end.
std::string_view trim_cell(std::string_view cell);

/// Whether a trimmed cell is a usual spelling of "no value", such as NA or ?. So are infinities.
bool spells_missing(std::string_view cell);

/// The number in a trimmed cell, as people and spreadsheets write it: 1,234.5 or 1 234,5; $12; 5%
/// (which is 5); (3) or 3- for -3; and $ - for 0. `point` is the decimal mark.
std::optional<double> number_in_cell(std::string_view cell, char point);

/// Such as 007, which is a code and not a quantity.
bool is_padded_with_zeros(std::string_view cell);

/// Whether cells such as 1.9 and 1.10 number versions or sections, so that 1.10 is not 1.1.
bool are_versions(std::span<const std::string_view> cells);

/// Whether a cell is a whole number of more than 15 digits, which a double may not hold exactly.
bool is_long_integer(std::string_view cell);

/// For true and false, in any letter case.
std::optional<bool> truth_in_cell(std::string_view cell);

}  // namespace schuss
