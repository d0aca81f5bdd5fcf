// Pages that need no network, no script and no other file.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace schuss::report {

/// Makes any text safe inside an HTML or SVG element or a quoted attribute.
std::string escape(std::string_view text);

/// These take plain text, and give HTML.
std::string heading(std::string_view text);
std::string paragraph(std::string_view text);
/// Pairs of a term and what is to be said of it.
std::string definitions(const std::vector<std::pair<std::string, std::string>>& pairs,
                        bool prominent = false);

/// A whole document around `body`, which is HTML.
std::string page(std::string_view title, std::string_view body);

}  // namespace schuss::report
