#include "schuss/base/json.h"

#include <nlohmann/json.hpp>

#include <set>
#include <vector>
#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {

namespace {

// A pass that builds nothing. The library's parser can make such checks through a callback, but
// then takes time quadratic in the length of an array of objects.
class JsonChecker final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (keys_.back().insert(name).second) return true;
    throw Error("the JSON key {} occurs twice", quote(name));
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const Json::exception& error) override {
    if (dynamic_cast<const Json::out_of_range*>(&error) != nullptr)
      throw Error("invalid JSON: a number is out of range");
    throw Error("invalid JSON at byte {}", byte);
  }

 private:
  bool open() {
    if (std::ssize(keys_) >= limits::kJsonNesting)
      throw Error("JSON is nested deeper than the limit of {}", limits::kJsonNesting);
    keys_.emplace_back();
    return true;
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;  // Of each object or array that is open.
};

}  // namespace

Json parse_json(std::string_view text) {
  JsonChecker checker;
  Json::sax_parse(text, &checker);
  return Json::parse(text);
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace schuss
