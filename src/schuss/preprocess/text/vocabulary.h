// The names of a text's or a tagger's features, and the counting that chooses those and categories.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schuss/preprocess/text/name_table.h"

namespace schuss {

class Vocabulary {
 public:
  /// Each name ends in a zero byte. Throws Error if the last does not.
  explicit Vocabulary(std::string names = {});

  std::size_t size() const { return starts_.size() - 1; }
  std::string_view name(std::size_t index) const {
    return {&names_[starts_[index]], starts_[index + 1] - starts_[index] - 1};
  }
  const std::string& bytes() const { return names_; }
  /// For the NameKey value of each name, its index plus 1.
  const NameTable& table() const { return table_; }

 private:
  std::string names_;
  Buffer<std::size_t> starts_;
  NameTable table_;
};

/// A distinct text among the training rows, and how often it comes.
struct ValueCount {
  std::string_view text;
  std::size_t count;
};

/// Keeps the names that come at least `min_count` times.
class NameCounter {
 public:
  explicit NameCounter(std::uint32_t min_count) : min_count_(min_count) {}
  NameCounter() = default;

  void prefetch(std::uint64_t key) const { counts_.prefetch(key); }

  /// Calls `name()` only when the count first suffices.
  template <class Name>
  void add(std::uint64_t key, const Name& name, std::uint32_t times = 1) {
    add_to(counts_.slot_for(key), name, times);
  }
  /// The same, but a name counts once for each document. Those are numbered from 1.
  template <class Name>
  void add_for_document(std::uint64_t key, const Name& name, std::uint32_t document) {
    NameTable::Slot& slot = counts_.slot_for(key);
    if (std::exchange(slot.mark, document) != document) add_to(slot, name, 1);
  }

  /// While the counter takes more than about `bytes`, forgets the rarer half of its names. Those
  /// that come again start from 0, as in lossy counting (Manku and Motwani 2002).
  void shrink_to(std::size_t bytes);

  std::size_t size() const { return kept_.size(); }
  /// The commonest come first, so that their weights share the cache.
  std::vector<ValueCount> counted() const;
  /// The same, as Vocabulary takes them.
  std::string names() const;

 private:
  struct Kept {
    std::uint64_t key;
    std::size_t end;  ///< Of its name, in `names_`.
  };

  template <class Name>
  void add_to(NameTable::Slot& slot, const Name& name, std::uint32_t times) {
    if (slot.number < min_count_ && times >= min_count_ - slot.number)
      kept_.push_back({slot.key, names_.append(name()).size()});
    slot.number += std::min(times, UINT32_MAX - slot.number);
  }
  std::string_view kept_name(std::size_t i) const;
  void forget_rarer_half();

  std::uint32_t min_count_ = 1;
  NameTable counts_;
  std::vector<Kept> kept_;
  std::string names_;
};

}  // namespace schuss
