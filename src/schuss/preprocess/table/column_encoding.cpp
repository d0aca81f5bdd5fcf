#include "schuss/preprocess/table/column_encoding.h"

#include <array>

#include "schuss/data/stored.h"

namespace schuss {
namespace {

// In the order of ColumnEncoding::how.
constexpr std::array kEncodingNames = {"left out", "number", "date", "category", "text"};

}  // namespace

Json LeftOut::to_json() const { return {{"reason", reason}}; }

std::vector<Field> fields_of(std::span<const ColumnEncoding> columns) {
  std::vector<Field> fields;
  bool some = false;
  bool all = true;
  const auto add = [&](bool is_field, const std::vector<Field>& own) {
    some = some || is_field;
    all = all && is_field;
    if (is_field) fields.insert(fields.end(), own.begin(), own.end());
  };
  for (const auto& [name, how] : columns) {
    if (const auto* number = std::get_if<NumberEncoding>(&how)) {
      add(number->is_field(), {number->field()});
    } else if (const auto* date = std::get_if<DateEncoding>(&how)) {
      add(date->time.is_field(), date->fields());
    } else if (const auto* category = std::get_if<CategoryEncoding>(&how)) {
      add(category->is_field(), {category->field()});
    } else if (const auto* text = std::get_if<TextEncoding>(&how); text && text->width() > 0) {
      fields.push_back({Field::kText, text->width()});
    }
  }
  stored::require(all || !some, "columns");
  if (!some) fields.clear();
  return fields;
}

Json ColumnEncoding::to_json() const {
  Json json = {{"name", name}, {"kind", kEncodingNames.at(how.index())}};
  json.update(std::visit([](const auto& encoding) { return encoding.to_json(); }, how));
  return json;
}

std::string_view ColumnEncoding::vocabulary() const {
  const auto* text = std::get_if<TextEncoding>(&how);
  return text != nullptr ? text->terms().bytes() : std::string_view();
}

ColumnEncoding ColumnEncoding::from_json(const Json& json, std::string_view& vocabulary) {
  const auto name = json.at("name").get<std::string>();
  const std::string_view kind =
      kEncodingNames[stored::choice<std::size_t>(json, "kind", kEncodingNames)];
  if (kind == "number") return {name, NumberEncoding::from_json(json)};
  if (kind == "date") return {name, DateEncoding::from_json(json)};
  if (kind == "category") return {name, CategoryEncoding::from_json(json)};
  if (kind == "text") return {name, TextEncoding::from_json(json, vocabulary)};
  return {name, LeftOut{json.at("reason").get<std::string>()}};
}

std::vector<ColumnEncoding> stored_columns(const Json& encoder, std::string_view vocabulary) {
  std::vector<ColumnEncoding> columns;
  for (const Json& column : stored::list(encoder, "columns"))
    columns.push_back(ColumnEncoding::from_json(column, vocabulary));
  stored::require(vocabulary.empty(), "vocabulary");
  return columns;
}

}  // namespace schuss
