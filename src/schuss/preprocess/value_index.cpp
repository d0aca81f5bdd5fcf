#include "schuss/preprocess/value_index.h"

#include "schuss/base/unicode.h"
#include "schuss/data/table.h"

namespace schuss {

ValueIndex::ValueIndex(std::span<const std::string> values, Tolerance tolerance)
    : ignores_case_(tolerance.letter_case) {
  for (std::size_t i = 0; i < values.size(); ++i) places_.emplace(key_of(values[i]), i);
  // A short code has its case in its key, but another case finds it if no value has that.
  for (std::size_t i = 0; ignores_case_ && i < values.size(); ++i) {
    places_.emplace(loose_spelling(values[i]), i);
  }
  if (tolerance.respellings) respellings_ = Respellings(values);
}

std::string ValueIndex::key_of(std::string_view text) const {
  return ignores_case_ ? category_key(text) : normalized(text);
}

std::optional<std::uint32_t> ValueIndex::find(std::string_view text) const {
  const std::string key = key_of(text);
  auto found = places_.find(key);
  if (found == places_.end() && ignores_case_ && key.size() <= 2) {
    found = places_.find(loose_spelling(text));
  }
  if (found != places_.end()) return found->second;
  const std::vector<std::uint32_t> meant = respellings_.candidates(text);
  return meant.size() == 1 ? std::optional(meant[0]) : std::nullopt;
}

std::vector<std::uint32_t> ValueIndex::rivals(std::string_view text) const {
  std::vector<std::uint32_t> meant = respellings_.candidates(text);
  if (meant.size() < 2) meant.clear();
  return meant;
}

}  // namespace schuss
