// A column that is empty in the first flows is sampled as a category. Once the sample is whole, it
// is judged as any other column was at the start.
#include <algorithm>

#include "schuss/detect/columns/column_kinds.h"
#include "schuss/detect/logs/flow_time.h"
#include "schuss/detect/sample/sample.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kJudgedValues = 2000;

std::vector<std::string> first_values(const FlowSample& sample, std::size_t category,
                                      const TableHead& head) {
  const std::vector<std::string>& texts = sample.vocabularies[category].values();
  std::vector<std::string> values;
  for (const Kind& kind : sample.kinds) {
    for (std::size_t row = 0; row < kind.sample.rows && values.size() < kJudgedValues; ++row) {
      const std::string& text =
          texts[kind.sample.codes[row * sample.vocabularies.size() + category] - 1];
      if (!head.is_missing(text)) values.push_back(text);
    }
  }
  return values;
}

// For each code, its number as a sample holds it. Empty if any value is no number.
std::vector<float> numbers_of_codes(const Vocabulary& words, const TableHead& head) {
  std::vector<double> numbers = {0};
  for (const std::string& text : words.values()) {
    std::optional<double> number = head.number_in(text);
    if (!number) number = parse_duration(text);
    if (!number) return {};
    numbers.push_back(*number);
  }
  std::vector<float> plain(numbers.size());
  plain_numbers(numbers, plain.data());
  return plain;
}

void add_number(FlowSample& sample, std::size_t category, std::span<const float> of_code,
                std::size_t place) {
  const std::size_t width = sample.schema.number_count();
  for (Kind& kind : sample.kinds) {
    std::vector<float> wider;
    wider.reserve(kind.sample.rows * (width + 1));
    for (std::size_t row = 0; row < kind.sample.rows; ++row) {
      const float* const numbers = kind.sample.numbers.data() + row * width;
      wider.insert(wider.end(), numbers, numbers + place);
      wider.push_back(of_code[kind.sample.codes[row * sample.vocabularies.size() + category]]);
      wider.insert(wider.end(), numbers + place, numbers + width);
    }
    kind.sample.numbers = std::move(wider);
  }
  sample.schema.numbers.insert(sample.schema.numbers.begin() + place,
                               sample.schema.categories[category]);
}

void settle_column(FlowSample& sample, const std::string& name, const TableHead& head) {
  using Role = FileLayout::Role;
  FlowSchema& schema = sample.schema;
  const std::size_t category =
      std::ranges::find(schema.categories, name) - schema.categories.begin();
  const auto field = std::ranges::find(schema.layout.fields, name, &FileLayout::Field::name);
  const std::vector<std::string> values = first_values(sample, category, head);
  const ColumnFacts facts = flow_column_facts(head, values);
  if (std::string reason = reason_to_leave_out(name, values, facts.numeric); !reason.empty()) {
    schema.left_out.push_back({name, std::move(reason)});
    field->role = Role::kUnused;
  } else {
    // One that stays empty is a category too, since a number would refuse a later flow's text.
    if (!facts.numeric || facts.unseen) return;
    const std::vector<float> of_code = numbers_of_codes(sample.vocabularies[category], head);
    if (of_code.empty()) return;
    add_number(sample, category, of_code,
               std::ranges::count(schema.layout.fields.begin(), field, Role::kNumbers,
                                  &FileLayout::Field::role));
    *field = {name, Role::kNumbers, facts.magnitude};
  }
  sample.drop_category(category);
}

// The features that some flow of the sample lacks, and the IPv4 addresses that IPv6 flows lack.
std::vector<std::string> optional_columns(const FlowSample& sample) {
  const FlowSchema& schema = sample.schema;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < schema.numbers.size(); ++i) {
    const auto lacks_it = [&](const Kind& kind) {
      for (std::size_t row = 0; row < kind.sample.rows; ++row) {
        if (kind.sample.numbers[row * schema.number_count() + i] == kMissingNumber) return true;
      }
      return false;
    };
    if (std::ranges::any_of(sample.kinds, lacks_it)) names.push_back(schema.numbers[i]);
  }
  for (std::size_t i = 0; i < schema.categories.size(); ++i) {
    if (std::ranges::count(sample.vocabularies[i].values(), "") > 0)
      names.push_back(schema.categories[i]);
  }
  if (!schema.roles[kSource6].empty()) names.push_back(schema.roles[kSource]);
  if (!schema.roles[kDestination6].empty()) names.push_back(schema.roles[kDestination]);
  return names;
}

}  // namespace

void settle_columns(FlowSample& sample) {
  FlowSchema& schema = sample.schema;
  TableHead head;
  head.point = schema.layout.decimal_comma ? ',' : '.';
  head.missing = schema.layout.missing;
  for (const std::string& name : std::exchange(schema.undecided, {}))
    settle_column(sample, name, head);
  if (schema.field_count() == 0) throw Error("the flows have no column to learn from");
  // A known layout says itself which keys may be absent.
  if (!format_named(schema.format).is_known()) schema.optional = optional_columns(sample);
}

}  // namespace schuss::detect
