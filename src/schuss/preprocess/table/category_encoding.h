// A column of categories as features that are 0 or 1, or as a Field with the number of the
// feature that would be 1.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/features.h"
#include "schuss/data/table.h"
#include "schuss/preprocess/field.h"
#include "schuss/preprocess/text/vocabulary.h"
#include "schuss/preprocess/value_index.h"

namespace schuss {

/// In order of first appearance.
std::vector<ValueCount> count_values(const Texts& texts, std::span<const RowIndex> rows);

/// A common value has a feature of its own, and a missing value is one such. The others share a
/// feature, or are hashed into many if there are very many. A field is never hashed.
class CategoryEncoding {
 public:
  /// For a value that is known to be new, since training had no rare ones.
  static constexpr std::uint32_t kUnseen = -1;

  /// So few values all get features. Among more, one usually needs this many rows.
  static constexpr std::size_t kFewValues = 32;
  static constexpr std::size_t kLeastRows = 5;

  struct Terms {
    std::size_t least_rows;
    bool centred;
    bool as_field;
    bool case_sensitive;
  };

  static CategoryEncoding learn(std::span<const ValueCount> values, Terms terms);
  /// Names those values of `later` that it does not, after its own. Returns how many.
  std::size_t take_in(const CategoryEncoding& later);
  static CategoryEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const { return is_field_ ? 1 : values_.size() + buckets_; }
  bool is_field() const { return is_field_; }
  Field field() const { return {Field::kCategory, named() + 1}; }
  bool has_rare_values() const { return buckets_ > 0; }
  /// The values with features of their own, which come first.
  std::size_t named() const { return values_.size(); }
  bool is_hashed() const { return buckets_ > 1; }
  /// How else training spelt those values, beyond ASCII. ONNX has to list these.
  const std::vector<std::string>& other_spellings() const { return other_spellings_; }
  /// What to subtract from each of the named features.
  const std::vector<float>& centres() const { return centres_; }

  /// A text that training spelt otherwise gets that value's feature, if only one value fits.
  std::uint32_t feature_of(std::string_view text) const;
  /// For a text without a feature of its own, two of the values that it may stand for, if several
  /// fit.
  std::vector<std::string> rival_values(std::string_view text) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;

 private:
  void make_index() { index_ = ValueIndex(values_, {!case_sensitive_, !case_sensitive_}); }

  std::vector<std::string> values_;
  std::vector<std::string> other_spellings_;
  std::vector<float> centres_;
  std::size_t buckets_ = 0;
  bool is_field_ = false;
  bool case_sensitive_ = false;
  ValueIndex index_;
  /// Whether 7 and 7.0 are hashed alike, as they are not in the files of release 0.1.0.
  bool hashes_by_number_ = true;
};

}  // namespace schuss
