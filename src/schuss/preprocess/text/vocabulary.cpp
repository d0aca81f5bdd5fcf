#include "schuss/preprocess/text/vocabulary.h"

#include <algorithm>

namespace schuss {

Vocabulary::Vocabulary(std::string names) : names_(std::move(names)) {
  std::vector<std::uint64_t> keys;
  while (starts_.back() < names_.size()) {
    const std::string_view text = name(keys.size());
    keys.push_back(NameKey(text).value);
    starts_.push_back(starts_.back() + text.size() + 1);
  }
  table_ = NameTable(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) table_[keys[i]] = i + 1;
}

std::string NameCounter::names() const {
  std::vector<std::pair<std::uint32_t, std::size_t>> order;
  order.reserve(kept_.size());
  for (const auto& [key, start] : kept_) order.emplace_back(counts_.find(key), start);
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.first; });
  std::string sorted;
  sorted.reserve(names_.size());
  for (const auto& entry : order) sorted.append(&names_[entry.second]).push_back('\0');
  return sorted;
}

}  // namespace schuss
