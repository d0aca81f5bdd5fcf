// Pages that need no network, no script and no other file.
#pragma once

#include <string>
#include <string_view>

namespace schuss::report {

/// Makes any text safe inside an HTML or SVG element or a quoted attribute.
std::string escape(std::string_view text);

/// These take plain text, and give HTML.
std::string heading(std::string_view text);
std::string paragraph(std::string_view text);

/// A whole document around `body`, which is HTML.
std::string page(std::string_view title, std::string_view body);

}  // namespace schuss::report
