#include "schuss/preprocess/table/nested_values.h"

#include <algorithm>
#include <array>

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

bool is_bytes_literal(std::string_view text) {
  return text.size() > 2 && (text.starts_with("b'") || text.starts_with("b\"")) &&
         text.back() == text[1];
}

// Such as [0.25, -1.5e-3] or NumPy's [1 2 nan].
bool is_list_of_numbers(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') && text.find_first_of(", ") != text.npos &&
         text.find_first_not_of("[] ,\n0123456789.e+-Nanoif") == text.npos;
}

bool is_nested_literal(std::string_view text) {
  const auto starts = [&](std::string_view start) { return text.starts_with(start); };
  return (text.ends_with('}') || text.ends_with(']')) &&
         std::ranges::any_of(std::array{"{'", "[{'", "[(", "[['", "[array("}, starts);
}

struct NestedForm {
  bool (*matches)(std::string_view);
  std::string_view name;
  std::string_view advice;
};

constexpr NestedForm kNestedForms[] = {
    {is_bytes_literal, "bytes", "decode them"},
    {is_list_of_numbers, "lists of numbers", "give each number a column of its own"},
    {is_nested_literal, "structs, maps or nested lists", "give each part a column of its own"}};

}  // namespace

void refuse_nested_values(const std::string& source, const std::string& column,
                          std::span<const ValueCount> values) {
  constexpr std::size_t kSeen = CategoryEncoding::kFewValues;
  if (values.size() <= kSeen) return;
  const auto seen = values.first(kSeen);
  for (const auto& [matches, name, advice] : kNestedForms) {
    if (2 * std::ranges::count_if(seen, matches, &ValueCount::text) <= std::ssize(seen)) continue;
    throw Error(
        "{}: the column {} holds {}, such as {}; {}, or name the column in --ignore, --text or "
        "--categorical",
        source, quote(column), name,
        quote(std::ranges::find_if(seen, matches, &ValueCount::text)->text), advice);
  }
}

}  // namespace schuss
