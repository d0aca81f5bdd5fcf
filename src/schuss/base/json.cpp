#include "schuss/base/json.h"

#include <nlohmann/json.hpp>

#include <set>
#include <vector>
#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {

Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> keys;  // Of the objects that are open.
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth > limits::kJsonNesting) {
      throw Error("JSON is nested deeper than the limit of {}", limits::kJsonNesting);
    }
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      throw Error("the JSON key {} occurs twice", quote(value.get<std::string>()));
    }
    return true;
  };
  try {
    return Json::parse(text, check);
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
