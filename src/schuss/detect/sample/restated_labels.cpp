// A column restates the label if all benign flows have one value there that no attack has, and it
// takes no more than a few values. A real measurement is never so tidy.
#include <algorithm>
#include <set>

#include "schuss/detect/sample/sample.h"

namespace schuss::detect {
namespace {

template <class T>
using Matrix = std::vector<T> FlowValues::*;

template <class T>
bool restates_label(const FlowSample& sample, Matrix<T> matrix, std::size_t width,
                    std::size_t column) {
  constexpr std::size_t kLeastAttacks = 10;
  const std::size_t most_values = std::is_integral_v<T> ? SIZE_MAX : sample.kinds.size() - 1;
  const T benign = (sample.kinds[0].sample.*matrix)[column];
  std::set<T> values;
  std::size_t attacks = 0;
  for (const Kind& kind : sample.kinds) {
    const bool is_benign = &kind == sample.kinds.data();
    for (std::size_t row = 0; row < kind.sample.rows; ++row) {
      const T value = (kind.sample.*matrix)[row * width + column];
      if ((value == benign) != is_benign) return false;
      if (!is_benign) values.insert(value);
      attacks += !is_benign;
    }
  }
  return attacks >= kLeastAttacks && values.size() <= most_values;
}

}  // namespace

void drop_restated_labels(FlowSample& sample, const DetectOptions& options) {
  FlowSchema& schema = sample.schema;
  std::vector<std::string> names;
  for (const FileLayout::Field& field : schema.layout.fields) names.push_back(field.name);
  const FlowFormat& format = format_with(names);
  const auto exempt = [&](const std::string& name) {
    const auto is_listed = [&](const auto& list) {
      if (!list) return false;
      const auto number = std::to_string(std::ranges::find(names, name) - names.begin() + 1);
      return match_names({&name, 1}, *list)[0] < list->size() || std::ranges::count(*list, number);
    };
    return is_listed(options.numeric) || is_listed(options.categorical) ||
           format.features.has(name) || format.columns.has(name) || kProtocolColumns.has(name) ||
           name == schema.roles[kDestinationPort] || schema.field_count() == 1;
  };
  for (std::size_t i = schema.numbers.size(); i-- > 0;) {
    if (exempt(schema.numbers[i])) continue;
    if (!restates_label(sample, &FlowValues::numbers, schema.number_count(), i)) continue;
    schema.left_out.push_back({schema.numbers[i], kRoleFacts[kKind].reason});
    sample.drop_number(i);
  }
  for (std::size_t i = schema.categories.size(); i-- > 0;) {
    if (exempt(schema.categories[i])) continue;
    if (!restates_label(sample, &FlowValues::codes, schema.categories.size(), i)) continue;
    schema.left_out.push_back({schema.categories[i], kRoleFacts[kKind].reason});
    sample.drop_category(i);
  }
}

}  // namespace schuss::detect
