// Numbers that are written with a unit, as in "12.5 kg" or "EUR 12.50".
#pragma once

#include <optional>
#include <span>
#include <string>

#include "schuss/data/table.h"
#include "schuss/preprocess/text/vocabulary.h"

namespace schuss {

/// The unit that all these values have, if they are too many to be mere categories.
std::optional<std::string> shared_unit(std::span<const ValueCount> values);

/// Cells that lack the unit stay as they are.
Column without_unit(Column column, std::string_view unit);

}  // namespace schuss
