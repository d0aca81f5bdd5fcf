// A column of free text as features. Its terms are its words and its pairs of neighbouring words.
// Those that enough training rows have become features, weighted by tf-idf, and each row's features
// have length 1.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/sparse_rows.h"
#include "schuss/data/table.h"
#include "schuss/preprocess/text/vocabulary.h"

namespace schuss {

/// The weight of a term that `count` of `rows` rows have.
inline float inverse_frequency(double count, double rows) {
  return static_cast<float>(1 + std::log((1 + rows) / (1 + count)));
}

/// The weight of a term that a row has `count` times. It is 1 at 1, and grows as a logarithm.
inline float damped_count(float count) { return count <= 1 ? count : 1 + std::log(count); }

/// Words are runs of letters and digits, and single Chinese or Japanese characters. This regular
/// expression finds the same ones in folded text.
inline constexpr std::string_view kWordPattern =
    "[0-9a-z\u00c0-\u1fff\ua000-\ud7ff]+|[\u3000-\u9fff\ue000-\U0010ffff]";

std::size_t count_words(std::string_view text);

/// Counts the rows that have each term.
class TermCounter {
 public:
  /// The length of the texts in `rows` decides how rare a term may be. They are not yet counted.
  /// The counts take about `room` bytes at most.
  TermCounter(const Texts& texts, std::span<const RowIndex> rows, std::size_t room);

  void add(const Texts& texts, std::span<const RowIndex> rows);
  /// Of the rows that the constructor saw, adds enough to find the commonest terms.
  void add_sample(const Texts& texts, std::span<const RowIndex> rows);

  std::size_t rows() const { return rows_; }
  const NameCounter& terms() const { return terms_; }

 private:
  std::size_t bytes_ = 0;
  std::size_t room_;
  std::uint32_t rows_ = 0;
  NameCounter terms_;
};

class TextEncoding {
 public:
  static TextEncoding learn(const TermCounter& counter);
  static TextEncoding from_json(const Json& json);
  Json to_json() const;

  std::size_t width() const { return terms_.size(); }
  /// For each feature, a word, or two with a space between.
  const std::vector<std::string>& terms() const { return terms_; }
  const std::vector<float>& weights() const { return weights_; }

  /// Appends the features of `text` in rising order, numbered from `first`.
  void encode(std::string_view text, std::uint32_t first, std::vector<SparseEntry>& out) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;

 private:
  void index_terms();

  std::vector<std::string> terms_;
  std::vector<std::uint32_t> counts_;  ///< Of `rows_`, those that have each term.
  std::size_t rows_ = 0;

  std::vector<float> weights_;
  NameTable features_;  ///< Each plus 1, by its term's key.
};

}  // namespace schuss
