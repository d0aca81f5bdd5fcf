// A column of free text as features: its words and pairs of neighbouring words, each hashed to a
// bucket. Buckets that enough training rows fill become features, weighted by tf-idf, and each
// row's features have length 1.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/data/table.h"

namespace schuss {

/// The weight of a term that `count` of `rows` rows have.
inline float inverse_frequency(double count, double rows) {
  return static_cast<float>(1 + std::log((1 + rows) / (1 + count)));
}

/// The weight of a term that a row has `count` times. It is 1 at 1, and grows as a logarithm.
inline float damped_count(float count) { return count <= 1 ? count : 1 + std::log(count); }

void scale_to_unit_length(std::span<SparseEntry> entries);

/// Words are runs of letters and digits, and single Chinese or Japanese characters.
std::size_t count_words(std::string_view text);

class TextEncoding {
 public:
  static TextEncoding learn(const Texts& texts, std::span<const RowIndex> rows);
  static TextEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const { return terms_.size(); }

  /// Appends the features of `text` in rising order, numbered from `first`.
  void encode(std::string_view text, std::uint32_t first, std::vector<SparseEntry>& out) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;

 private:
  void index_terms();

  /// For each feature, a term that falls in its bucket, and the training rows that fill that.
  std::vector<std::string> terms_;
  std::vector<std::uint32_t> counts_;
  std::size_t rows_ = 0;
  std::size_t bits_ = 0;  ///< Of a bucket's number.

  std::vector<float> weights_;
  std::unordered_map<std::uint32_t, std::uint32_t> features_;  ///< By bucket.
};

}  // namespace schuss
