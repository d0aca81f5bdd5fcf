#include "schuss/preprocess/text/vocabulary.h"

#include <algorithm>
#include <array>

#include "schuss/data/stored.h"

namespace schuss {

Vocabulary::Vocabulary(std::string names)
    : names_(std::move(names)), starts_(std::ranges::count(names_, '\0') + 1), table_(size()) {
  // Without branches, as the lengths of names cannot be predicted.
  for (std::size_t place = 0, index = 1; index < starts_.size(); ++place) {
    starts_[index] = place + 1;
    index += names_[place] == '\0' ? 1 : 0;
  }
  stored::require(starts_[size()] == names_.size(), "vocabulary");
  std::array<std::uint64_t, 64> keys = {};
  for (std::size_t first = 0; first < size(); first += keys.size()) {
    const std::size_t count = std::min(keys.size(), size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] = NameKey(name(first + i)).value;
      table_.prefetch(keys[i]);
    }
    for (std::size_t i = 0; i < count; ++i) table_[keys[i]] = first + i + 1;
  }
}

std::string_view NameCounter::kept_name(std::size_t i) const {
  const std::size_t start = i == 0 ? 0 : kept_[i - 1].end;
  return {&names_[start], kept_[i].end - start};
}

// Tables and vectors are up to twice as large as they need be, and growing copies them.
void NameCounter::shrink_to(std::size_t bytes) {
  while (counts_.size() > 1 && 5 * sizeof(NameTable::Slot) * counts_.size() +
                                       2 * (sizeof(Kept) * kept_.size() + names_.size()) >
                                   bytes) {
    forget_rarer_half();
  }
}

// Ties go by the key. The same names then stay each time, and their counts can grow.
void NameCounter::forget_rarer_half() {
  std::vector<NameTable::Slot> slots;
  slots.reserve(counts_.size());
  std::ranges::copy_if(counts_.slots(), std::back_inserter(slots), &NameTable::Slot::number);
  const auto middle = slots.begin() + std::ssize(slots) / 2;
  std::ranges::nth_element(slots, middle, {}, [](const NameTable::Slot& slot) {
    return std::pair(slot.number, slot.key);
  });
  counts_ = NameTable();
  counts_ = NameTable(slots.size());
  for (const NameTable::Slot& slot : std::span(middle, slots.end()))
    counts_.slot_for(slot.key) = slot;

  std::vector<Kept> kept;
  std::string names;
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    if (counts_.find(kept_[i].key) > 0)
      kept.push_back({kept_[i].key, names.append(kept_name(i)).size()});
  }
  kept_ = std::move(kept);
  names_ = std::move(names);
}

std::vector<ValueCount> NameCounter::counted() const {
  std::vector<ValueCount> values(kept_.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = {kept_name(i), counts_.find(kept_[i].key)};
  std::ranges::stable_sort(values, std::greater(), &ValueCount::count);
  return values;
}

std::string NameCounter::names() const {
  std::string sorted;
  sorted.reserve(names_.size() + kept_.size());
  for (const ValueCount& value : counted()) sorted.append(value.text).push_back('\0');
  return sorted;
}

}  // namespace schuss
