// JSON, declared cheaply. A file that builds or reads values includes <nlohmann/json.hpp> too.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace schuss {

using Json = nlohmann::ordered_json;

/// Throws Error on bad syntax, or nesting deeper than limits::kJsonNesting.
Json parse_json(std::string_view text);
/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);

}  // namespace schuss
