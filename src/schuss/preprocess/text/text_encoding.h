// A column of free text as features. Those of its terms that enough training rows have become
// features, weighted by tf-idf, and each row's features have length 1.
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
#include "schuss/preprocess/text/terms.h"
#include "schuss/preprocess/text/vocabulary.h"

namespace schuss {

/// The weight of a term that `count` of `rows` rows have.
inline float inverse_frequency(double count, double rows) {
  return static_cast<float>(1 + std::log((1 + rows) / (1 + count)));
}

/// The weight of a term that a row has `count` times. It is 1 at 1, and grows as a logarithm.
inline float damped_count(float count) { return count <= 1 ? count : 1 + std::log(count); }

/// Counts the rows that have each term.
class TermCounter {
 public:
  /// The length of the texts in `rows` decides how rare a term may be. They are not yet counted.
  /// The counts take about `room` bytes at most. An embedding of terms, which is what a field
  /// gets, has no use for rare ones or for n-grams.
  TermCounter(const Texts& texts, std::span<const RowIndex> rows, std::size_t room, bool as_field);

  void add(const Texts& texts, std::span<const RowIndex> rows);
  /// Of the rows that the constructor saw, adds enough to find the commonest terms.
  void add_sample(const Texts& texts, std::span<const RowIndex> rows);

 private:
  friend class TextEncoding;

  bool as_field_;
  double ngram_share_ = 0;  // Of the n-grams in a row, those that are worth their cost.
  std::size_t all_rows_;
  std::size_t bytes_ = 0;
  std::size_t room_;
  std::uint32_t rows_ = 0;
  NameCounter terms_;
};

class TextEncoding {
 public:
  static TextEncoding learn(const TermCounter& counter);
  /// Takes its own terms from the front of `vocabulary`.
  static TextEncoding from_json(const Json& json, std::string_view& vocabulary);
  /// All but the terms.
  Json to_json() const;

  std::size_t width() const { return terms_.size(); }
  /// For each feature, a word, two with a space between, or kNgramMark and an n-gram.
  const Vocabulary& terms() const { return terms_; }
  const std::vector<float>& weights() const { return weights_; }
  const Alphabet& alphabet() const { return Alphabet::of(revision_); }
  bool has_ngrams() const { return ngrams_ > 0; }

  /// Appends the features of `text` in rising order, numbered from `first`.
  void encode(std::string_view text, std::uint32_t first, std::vector<SparseEntry>& out) const;
  std::string suffix(std::size_t feature) const;
  std::string summary() const;

 private:
  /// Neighbouring terms that are each in the same number of the `rows_`.
  struct Run {
    std::uint32_t rows;
    std::uint32_t terms;
  };

  void add_count(std::uint32_t rows);
  void weigh_terms();

  Vocabulary terms_;
  std::vector<Run> runs_;
  std::size_t rows_ = 0;
  std::size_t revision_ = Alphabet::kLatest;
  float overlap_weight_ = 1;  ///< Of pairs and n-grams, which partly repeat what words say.
  float sign_weight_ = 1;     ///< Gives a sign as much say as a word has with its n-grams.

  std::size_t ngrams_ = 0;
  std::vector<float> weights_;
};

}  // namespace schuss
