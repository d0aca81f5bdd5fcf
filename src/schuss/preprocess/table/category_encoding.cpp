#include "schuss/preprocess/table/category_encoding.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/stored.h"

namespace schuss {
namespace {

constexpr std::size_t kNamedCategories = 10'000;
constexpr std::size_t kNamedLevels = 50'000;
constexpr std::size_t kMostBuckets = std::size_t{1} << 20;

// Spellings of one category count together, and the commonest names it.
std::vector<ValueCount> merge_spellings(std::span<const ValueCount> spellings,
                                        bool case_sensitive) {
  std::vector<ValueCount> sorted(spellings.begin(), spellings.end());
  const auto commoner = [](const ValueCount& a, const ValueCount& b) {
    return std::tie(b.count, a.text) < std::tie(a.count, b.text);
  };
  std::ranges::sort(sorted, commoner);
  std::vector<ValueCount> merged;
  std::unordered_map<std::string, std::size_t> places(sorted.size());
  for (const auto& [text, count] : sorted) {
    const auto [place, added] =
        places.emplace(case_sensitive ? normalized(text) : category_key(text), merged.size());
    if (added) merged.push_back({text, 0});
    merged[place->second].count += count;
  }
  std::ranges::sort(merged, commoner);
  return merged;
}

}  // namespace

std::vector<ValueCount> count_values(const Texts& texts, std::span<const RowIndex> rows) {
  std::vector<std::uint32_t> uses(texts.entries());
  for (const RowIndex row : rows) ++uses[texts.codes[row]];
  // Open addressing, since an identifier brings a value for each row. A slot holds a place plus 1.
  std::vector<std::uint32_t> slots(std::bit_ceil(2 * uses.size()));
  std::vector<ValueCount> values;
  for (std::size_t entry = 0; entry < uses.size(); ++entry) {
    if (uses[entry] == 0) continue;
    const std::string_view text = texts.entry(entry);
    std::size_t slot = XXH3_64bits(text.data(), text.size()) & (slots.size() - 1);
    while (slots[slot] != 0 && values[slots[slot] - 1].text != text)
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == 0) {
      values.push_back({text, 0});
      slots[slot] = static_cast<std::uint32_t>(values.size());
    }
    values[slots[slot] - 1].count += uses[entry];
  }
  return values;
}

CategoryEncoding CategoryEncoding::learn(std::span<const ValueCount> values, Terms terms) {
  std::vector<ValueCount> kept = merge_spellings(values, terms.case_sensitive);
  const std::size_t distinct = kept.size();
  double rows = 0;
  for (const ValueCount& value : kept) rows += static_cast<double>(value.count);
  if (distinct > kFewValues) {
    std::erase_if(kept, [&](const ValueCount& value) { return value.count < terms.least_rows; });
  }
  CategoryEncoding encoding;
  encoding.is_field_ = terms.as_field;
  encoding.case_sensitive_ = terms.case_sensitive;
  if (terms.as_field) kept.resize(std::min(kept.size(), kNamedLevels));
  encoding.buckets_ = kept.size() < distinct ? 1 : 0;
  if (!terms.as_field && kept.size() > kNamedCategories) {
    encoding.buckets_ = std::min(std::bit_ceil(2 * (distinct - kNamedCategories)), kMostBuckets);
    kept.resize(kNamedCategories);
  }
  std::ranges::sort(kept, {}, &ValueCount::text);
  for (const auto& [text, count] : kept) {
    encoding.values_.emplace_back(text);
    encoding.centres_.push_back(
        terms.centred ? static_cast<float>(static_cast<double>(count) / rows) : 0);
  }
  encoding.make_index();
  for (const auto& [text, count] : values) {
    if (is_ascii(text)) continue;
    const std::uint32_t feature = encoding.feature_of(text);
    if (feature < encoding.named() && encoding.values_[feature] != text)
      encoding.other_spellings_.emplace_back(text);
  }
  std::ranges::sort(encoding.other_spellings_);
  return encoding;
}

// They are not centred, so that their weights change no other row's score.
std::size_t CategoryEncoding::take_in(const CategoryEncoding& later) {
  std::vector<std::string> added;
  std::ranges::copy_if(later.values_, std::back_inserter(added),
                       [this](const std::string& value) { return !index_.find(value); });
  const std::size_t most = std::max(is_field_ ? kNamedLevels : kNamedCategories, named());
  added.resize(std::min(added.size(), most - named()));
  values_.insert(values_.end(), added.begin(), added.end());
  centres_.resize(values_.size());
  other_spellings_.insert(other_spellings_.end(), later.other_spellings_.begin(),
                          later.other_spellings_.end());
  std::ranges::sort(other_spellings_);
  other_spellings_.erase(std::unique(other_spellings_.begin(), other_spellings_.end()),
                         other_spellings_.end());
  make_index();
  return added.size();
}

std::uint32_t CategoryEncoding::feature_of(std::string_view text) const {
  if (const std::optional<std::uint32_t> feature = index_.find(text)) return *feature;
  if (buckets_ == 0) return kUnseen;
  std::string key = category_key(text);
  if (is_hashed() && hashes_by_number_) {
    if (std::string number = number_key(text); !number.empty()) key = std::move(number);
  }
  return static_cast<std::uint32_t>(named() + XXH3_64bits(key.data(), key.size()) % buckets_);
}

std::vector<std::string> CategoryEncoding::rival_values(std::string_view text) const {
  const std::vector<std::uint32_t> meant = index_.rivals(text);
  if (meant.empty()) return {};
  return {values_[meant[0]], values_[meant[1]]};
}

std::string CategoryEncoding::suffix(std::size_t feature) const {
  if (is_field_) return "";
  if (feature < named()) return values_[feature].empty() ? " is missing" : "=" + values_[feature];
  return is_hashed() ? fmt::format(" hashed to {}", feature - named()) : " is rare";
}

std::string CategoryEncoding::summary() const {
  const std::string text =
      fmt::format("{} categor{}{}", with_commas(named()), named() == 1 ? "y" : "ies",
                  case_sensitive_ ? ", told apart by letter case" : "");
  if (is_hashed())
    return fmt::format("{}, and the rest hashed to {} features", text, with_commas(buckets_));
  return buckets_ == 1 ? text + ", and one for all rare values" : text;
}

Json CategoryEncoding::to_json() const {
  Json json = {{"values", values_}, {"centres", centres_}, {"buckets", buckets_}};
  if (is_field_) json["field"] = true;
  if (case_sensitive_) json["case_sensitive"] = true;
  if (is_hashed()) json["hashes_by_number"] = hashes_by_number_;
  if (!other_spellings_.empty()) json["other_spellings"] = other_spellings_;
  return json;
}

CategoryEncoding CategoryEncoding::from_json(const Json& json) {
  CategoryEncoding encoding;
  json.at("values").get_to(encoding.values_);
  encoding.other_spellings_ = json.value("other_spellings", encoding.other_spellings_);
  encoding.centres_ = stored::numbers<float>(json, "centres", encoding.named());
  encoding.is_field_ = json.value("field", false);
  encoding.case_sensitive_ = json.value("case_sensitive", false);
  encoding.buckets_ = stored::count(json, "buckets", 0, encoding.is_field_ ? 1 : limits::kFeatures);
  encoding.hashes_by_number_ = json.value("hashes_by_number", false);
  encoding.make_index();
  return encoding;
}

}  // namespace schuss
