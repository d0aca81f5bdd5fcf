#include "schuss/preprocess/table/units.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/preprocess/table/category_encoding.h"

namespace schuss {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::string_view without(std::string_view cell, std::string_view unit) {
  const auto is_unit = [&](std::string_view part) { return lower_case(part) == lower_case(unit); };
  if (cell.size() <= unit.size()) return cell;
  const std::size_t rest = cell.size() - unit.size();
  if (is_unit(cell.substr(rest))) return trim_cell(cell.substr(0, rest));
  return is_unit(cell.substr(0, unit.size())) ? trim_cell(cell.substr(unit.size())) : cell;
}

// After a number it is any one word. Before one it is a currency's code, since "Store 12" is a
// name.
std::string_view unit_in(std::string_view cell) {
  constexpr std::size_t kCurrencyCode = 3;
  const std::size_t end = cell.find_first_not_of("0123456789+-.,");
  if (end == cell.npos || cell.find_first_of(kDigits) == cell.npos) return {};
  if (end > 0) {
    const std::string_view unit = trim_cell(cell.substr(end));
    return unit.find(' ') == unit.npos && unit.find_first_of(kDigits) != 0 ? unit : "";
  }
  const bool is_code = cell.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == kCurrencyCode;
  return is_code && cell.find('.') != cell.npos ? cell.substr(0, kCurrencyCode) : "";
}

}  // namespace

std::optional<std::string> shared_unit(std::span<const ValueCount> values) {
  if (values.size() <= CategoryEncoding::kFewValues) return std::nullopt;
  std::string_view unit;
  for (const ValueCount& value : values.first(CategoryEncoding::kFewValues)) {
    if (unit.empty()) unit = unit_in(value.text);
  }
  const auto is_amount = [&](const ValueCount& value) {
    const std::string_view number = without(value.text, unit);
    return spells_missing(value.text) ||
           (number_in_cell(number, '.') && !is_padded_with_zeros(number));
  };
  if (unit.empty() || !std::ranges::all_of(values, is_amount)) return std::nullopt;
  return std::string(unit);
}

Column without_unit(Column column, std::string_view unit) {
  if (unit.empty() || !column.has_texts()) return column;
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < column.texts.entries(); ++i) {
    const std::string_view cell = column.texts.entry(i);
    const std::string_view number = without(cell, unit);
    entries.emplace_back(number_in_cell(number, '.') ? number : cell);
  }
  Texts texts = Texts::from(entries);
  texts.codes = column.texts.codes;
  column.texts = std::move(texts);
  return column;
}

}  // namespace schuss
