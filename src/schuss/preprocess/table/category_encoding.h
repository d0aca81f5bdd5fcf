// A column of categories as features that are 0 or 1.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/features.h"
#include "schuss/data/table.h"

namespace schuss {

/// A distinct text among the training rows, and how many have it.
struct ValueCount {
  std::string_view text;
  std::size_t count;
};

/// In order of first appearance.
std::vector<ValueCount> count_values(const Texts& texts, std::span<const RowIndex> rows);

/// A common value has a feature of its own, and a missing value is one such. The others share a
/// feature, or are hashed into many if there are very many.
class CategoryEncoding {
 public:
  /// For a value that is known to be new, since training had no rare ones.
  static constexpr std::uint32_t kUnseen = -1;

  /// With `keep_all`, no value is too rare for a feature.
  static CategoryEncoding learn(std::span<const ValueCount> values, bool keep_all, bool centred);
  static CategoryEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const { return values_.size() + buckets_; }
  /// The values with features of their own, which come first.
  std::size_t named() const { return values_.size(); }
  bool is_hashed() const { return buckets_ > 1; }
  /// What to subtract from each of the named features.
  const std::vector<float>& centres() const { return centres_; }

  std::uint32_t feature_of(std::string_view text) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;

 private:
  void index_values();

  std::vector<std::string> values_;
  std::vector<float> centres_;
  std::size_t buckets_ = 0;
  std::unordered_map<std::string, std::uint32_t> features_;  ///< By each spelling that is taken.
};

}  // namespace schuss
