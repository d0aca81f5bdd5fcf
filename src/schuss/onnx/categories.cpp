// The graph strips spaces and lowers ASCII letters. ONNX can do no more without the locales of the
// machine that runs it, so the table of keys lists the other spellings.
#include "schuss/onnx/categories.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"

namespace schuss::onnx {
namespace {

using FeatureOfKey = std::map<std::string, std::int64_t>;

std::vector<std::string> spellings_of(const std::string& value) {
  const std::string lower = loose_spelling(value);
  std::string sentence;
  std::string title;
  bool in_word = false;
  for (std::string_view rest = lower; !rest.empty();) {
    const auto [bytes, kind] = take_character(rest);
    sentence += sentence.empty() ? upper_case(bytes) : std::string(bytes);
    title +=
        std::exchange(in_word, kind == Character::kSmall) ? std::string(bytes) : upper_case(bytes);
  }
  const std::string own = value.substr(0, value.size() - (value.ends_with('.') ? 1 : 0));
  // A data frame may write a number in another way than the file did.
  std::vector<std::string> all = {value};
  if (const std::optional<double> number = to_number(value)) {
    all.insert(all.end(), {fmt::format("{}", *number), fmt::format("{}.0", *number)});
  }
  for (const std::string& word :
       {own, normalized(own), lower, upper_case(lower), upper_case(own), sentence, title}) {
    all.insert(all.end(), {word, word + "."});
  }
  return all;
}

Name look_up(const FeatureOfKey& table, std::int64_t otherwise, const Name& texts, Graph& graph) {
  constexpr std::array kOtherSpaces = {"\t", "\r", "\n", "\u00a0", "\u3000"};
  FeatureOfKey padded = table;
  for (const auto& [key, feature] : table) {
    for (const char* space : kOtherSpaces) {
      padded.emplace(key + space, feature);
      padded.emplace(space + key, feature);
    }
  }
  std::vector<std::string> keys;
  Integers features;
  for (const auto& [key, feature] : padded) {
    keys.push_back(key);
    features.push_back(feature);
  }
  return graph("LabelEncoder", {texts},
               {{"keys_strings", keys}, {"values_int64s", features}, {"default_int64", otherwise}});
}

}  // namespace

// A binary search, as LabelEncoder takes no doubles in operator set 17.
Name look_up_codes(std::span<const std::string> values, const Name& codes, Graph& graph) {
  std::map<double, std::int64_t> sorted = {{-HUGE_VAL, -1}};
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (const auto code = values[i].empty() ? HUGE_VAL : to_number(values[i]))
      sorted.emplace(*code, i);
  }
  std::vector<double> keys(std::bit_ceil(sorted.size()), NAN);
  Integers features;
  for (const auto& [key, feature] : sorted) {
    keys[features.size()] = key;
    features.push_back(feature);
  }
  const Name table = graph.list(keys);
  Name place = graph.list(Integers{0});
  for (std::int64_t step = std::ssize(keys) / 2; step > 0; step /= 2) {
    const Name further = graph("Add", {place, graph.scalar(step)});
    const Name key = graph("Gather", {table, further});
    const Name fits = graph("Or", {graph("Less", {key, codes}), graph("Equal", {key, codes})});
    place = graph("Where", {fits, further, place});
  }
  return graph("Where",
               {graph("Equal", {graph("Gather", {table, place}), codes}),
                graph("Gather", {graph.list(features), place}), graph.scalar<std::int64_t>(-1)});
}

Name look_up_categories(const CategoryEncoding& encoding, std::span<const std::string> missing,
                        const Name& texts, Graph& graph) {
  constexpr std::int64_t kNoFeature = -1;
  constexpr std::int64_t kNotListed = -2;
  const auto feature_of = [&](std::string_view text) {
    const std::uint32_t feature = encoding.feature_of(text);
    return feature < encoding.named() ? std::int64_t{feature} : kNoFeature;
  };
  FeatureOfKey lowered;
  FeatureOfKey exact;  // Where case matters, as in codes of two letters. It comes first.
  for (const std::string& word : missing) exact.emplace(word, feature_of(""));
  auto values = encoding.to_json().at("values").get<std::vector<std::string>>();
  std::ranges::copy(encoding.other_spellings(), std::back_inserter(values));
  for (const char* word : {"", "true", "false", "yes", "no", "0", "1", "NA", "N/A", "null"}) {
    if (feature_of(word) != kNoFeature) values.emplace_back(word);  // It may respell a category.
  }
  for (const std::string& value : values) {
    for (const std::string& spelling : spellings_of(value)) {
      const std::string key = lower_case(spelling);
      const std::int64_t feature = feature_of(spelling);
      if (lowered.emplace(key, feature_of(key)).first->second != feature) {
        exact.emplace(spelling, feature);
      }
    }
  }
  // What ONNX Runtime makes of a gap in a column of pandas or Polars.
  for (const char* gap : {"nan", "None", "<NA>"}) {
    exact.emplace(gap, feature_of(feature_of(gap) != kNoFeature ? gap : ""));
  }

  // The string operators fail on no rows, or only empty ones, so one more goes along.
  const Name extra = graph.cast(graph.list(Integers{0}), Type::kString);
  Name x = graph("Concat", {texts, extra}, {{"axis", std::int64_t{0}}});
  x = graph("StringSplit", {x}, {{"maxsplit", std::int64_t{0}}});
  x = graph("Reshape", {x, graph.list(Integers{-1})});
  const Name lower = graph(
      "StringNormalizer", {x},
      {{"case_change_action", "LOWER"}, {"is_case_sensitive", std::int64_t{1}}, {"locale", "C"}});
  Name features = look_up(lowered, kNoFeature, lower, graph);
  if (!exact.empty()) {
    const Name first = look_up(exact, kNotListed, x, graph);
    features = graph("Where", {graph("Equal", {first, graph.scalar(kNotListed)}), features, first});
  }
  return graph("Slice", {features, graph.list(Integers{0}), graph.list(Integers{-1})});
}

}  // namespace schuss::onnx
