#include "schuss/preprocess/table/column_encoding.h"

#include <array>

#include "schuss/data/stored.h"

namespace schuss {
namespace {

// In the order of ColumnEncoding::how.
constexpr std::array kEncodingNames = {"left out", "number", "date", "category", "text"};

}  // namespace

Json LeftOut::to_json() const { return {{"reason", reason}}; }

Json ColumnEncoding::to_json() const {
  Json json = {{"name", name}, {"kind", kEncodingNames.at(how.index())}};
  json.update(std::visit([](const auto& encoding) { return encoding.to_json(); }, how));
  return json;
}

ColumnEncoding ColumnEncoding::from_json(const Json& json) {
  const auto name = json.at("name").get<std::string>();
  const std::string_view kind =
      kEncodingNames[stored::choice<std::size_t>(json, "kind", kEncodingNames)];
  if (kind == "number") return {name, NumberEncoding::from_json(json)};
  if (kind == "date") return {name, DateEncoding::from_json(json)};
  if (kind == "category") return {name, CategoryEncoding::from_json(json)};
  if (kind == "text") return {name, TextEncoding::from_json(json)};
  return {name, LeftOut{json.at("reason").get<std::string>()}};
}

}  // namespace schuss
