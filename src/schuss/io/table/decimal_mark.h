// Tells whether a table's numbers have a decimal point or a decimal comma.
#pragma once

#include <string>

#include "schuss/io/table/first_rows.h"

namespace schuss {

/// Sets the head's `point` from the rows of data, and adds a notice if that took a guess. Throws
/// BadText where there is no ground for one. `known` is the training data's layout, if any.
void find_decimal_mark(const std::string& file, const FirstRows& data, const FormatOptions& options,
                       const FileLayout* known, TableHead& head);

}  // namespace schuss
