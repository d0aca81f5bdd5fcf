#pragma once

#include <string>
#include <string_view>

namespace schuss {

/// Text as one CSV cell (RFC 4180). Text that a spreadsheet would run as a formula gets an
/// apostrophe in front; a signed number does not.
std::string csv_cell(std::string_view text);

}  // namespace schuss
