// The values of one category, as the codes that flows carry.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/preprocess/value_index.h"

namespace schuss::detect {

/// Numbers a column's values from 1. Code 0 is for all others.
class Vocabulary {
 public:
  /// Which other spellings of a value stand for it, where they are no values themselves.
  enum class Matching {
    kAnyCase,      ///< What every column has in a detector from schuss 0.1.
    kAnySpelling,  ///< As in a table: 2 for 02, true for T, and NA for an empty cell.
    kProtocol,     ///< Those, and 6 for tcp.
    kSameCase,     ///< As kAnySpelling, but letter case has a meaning.
  };
  static Matching matching_for(std::string_view column);

  Vocabulary() = default;
  Vocabulary(std::vector<std::string> values, Matching matching);

  Matching matching() const { return matching_; }
  std::size_t size() const { return values_.size() + 1; }
  const std::vector<std::string>& values() const { return values_; }

  std::uint32_t find(std::string_view text) const;
  /// For a sample: adds the value if it is new. Texts that look alike, such as one in full-width
  /// letters, are one value.
  std::uint32_t learn(std::string_view text);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Codes = std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>>;

  std::string indexed_form(const std::string& plain) const;

  Matching matching_ = Matching::kAnyCase;
  std::vector<std::string> values_;
  Codes codes_;  // By the very bytes, which is how nearly all texts are found.
  ValueIndex index_;
  bool holds_ports_ = false;  // Only plain integers, for which no other plain integer stands.
};

}  // namespace schuss::detect
