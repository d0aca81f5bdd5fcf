// The names of a tagger's features, and the counting that chooses them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/preprocess/text/name_table.h"

namespace schuss {

class Vocabulary {
 public:
  /// Each name ends in a zero byte.
  explicit Vocabulary(std::string names);

  std::size_t size() const { return starts_.size() - 1; }
  std::string_view name(std::size_t index) const { return &names_[starts_[index]]; }
  const std::string& bytes() const { return names_; }
  /// For the NameKey value of each name, its index plus 1.
  const NameTable& table() const { return table_; }

 private:
  std::string names_;
  std::vector<std::size_t> starts_ = {0};
  NameTable table_;
};

/// Keeps the names that come at least `min_count` times.
class NameCounter {
 public:
  explicit NameCounter(std::uint32_t min_count) : min_count_(min_count) {}

  void prefetch(std::uint64_t key) const { counts_.prefetch(key); }

  /// Calls `name()` only when the count first suffices.
  template <class Name>
  void add(std::uint64_t key, const Name& name, std::uint32_t times = 1) {
    std::uint32_t& count = counts_[key];
    if (count < min_count_ && times >= min_count_ - count) {
      kept_.push_back({key, names_.size()});
      names_.append(name()).push_back('\0');
    }
    count += std::min(times, UINT32_MAX - count);
  }

  std::size_t size() const { return kept_.size(); }
  /// As Vocabulary takes them. The commonest come first, so that their weights share the cache.
  std::string names() const;

 private:
  struct Kept {
    std::uint64_t key;
    std::size_t start;
  };

  std::uint32_t min_count_;
  NameTable counts_;
  std::vector<Kept> kept_;
  std::string names_;
};

}  // namespace schuss
