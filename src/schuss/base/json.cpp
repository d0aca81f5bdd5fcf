#include "schuss/base/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <vector>
#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {

namespace {

// The library's own parser can make these checks through a callback, but then takes time quadratic
// in the length of an array of objects, and in the number of an object's keys.
class CheckedBuilder final : public Json::json_sax_t {
 public:
  explicit CheckedBuilder(Json& root) : root_(root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }  // Text has none.
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }

  bool key(string_t& name) override {
    open_.back().keys.push_back(name);
    return true;
  }

  bool end_array() override {
    Json array = std::move(open_.back().values);
    open_.pop_back();
    return add(std::move(array));
  }

  bool end_object() override {
    auto [keys, values] = std::move(open_.back());
    open_.pop_back();
    Json::object_t object;  // A vector of pairs, which `emplace` would search for each key.
    object.reserve(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i)
      object.emplace_back(keys[i], std::move(values[i]));
    std::ranges::sort(keys);
    if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
      throw Error("the JSON key {} occurs twice", quote(*twice));
    return add(std::move(object));
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const Json::exception& error) override {
    if (dynamic_cast<const Json::out_of_range*>(&error) != nullptr)
      throw Error("invalid JSON: a number is out of range");
    throw Error("invalid JSON at byte {}", byte);
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool open() {
    if (std::ssize(open_) >= limits::kJsonNesting)
      throw Error("JSON is nested deeper than the limit of {}", limits::kJsonNesting);
    open_.emplace_back();
    return true;
  }

  bool add(Json value) {
    (open_.empty() ? root_ : open_.back().values.emplace_back()) = std::move(value);
    return true;
  }

  Json& root_;
  std::vector<Container> open_;  // The objects and arrays that have not ended, outermost first.
};

}  // namespace

Json parse_json(std::string_view text) {
  Json root;
  CheckedBuilder builder(root);
  Json::sax_parse(text, &builder);
  return root;
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace schuss
