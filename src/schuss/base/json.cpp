#include "schuss/base/json.h"

#include <nlohmann/json.hpp>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"

namespace schuss {

Json parse_json(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > limits::kJsonNesting) {
      throw Error("JSON is nested deeper than the limit of {}", limits::kJsonNesting);
    }
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::parse_error& error) {
    throw Error("invalid JSON at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    throw Error("invalid JSON: a number is out of range");
  }
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace schuss
