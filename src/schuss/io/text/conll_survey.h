// What most of the first lines of a CoNLL file are like, so that a faulty one is blamed even if it
// is the first.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/io/text/conll_lines.h"

namespace schuss::conll {

using Names = std::vector<std::string>;

/// Of CoNLL-U's ten columns.
const Names& universal_names();

std::optional<std::size_t> place_of(const Names& names, const std::string& name);

class Survey {
 public:
  std::size_t sentences = 0;
  std::size_t columns = 0;
  std::size_t marginals = 0;  ///< Cells after the columns.
  Names names;                ///< Of the columns, if the file is CoNLL-U.
  bool declared = false;      ///< The file gives those names itself, as CoNLL-U Plus.
  bool has_metadata = false;
  bool has_documents = false;
  bool tabbed = false;
  bool has_phrases = false;  ///< Most lines have tabs, and several words in one cell.
  bool commented = false;

  /// The text must outlive it.
  explicit Survey(std::string_view text);

  /// How many lines it has looked at, without comments.
  std::size_t lines() const { return lines_.size(); }
  /// The share of the tokens whose cells pass a test.
  double share(const std::function<bool(const Cells&)>& test) const;
  /// The share of the tokens whose cell no earlier token has.
  double distinct_share(std::size_t column) const;
  /// The share of cells that have a capital and no small letter, as NN and PRP$ do.
  double capitals_share(std::size_t column) const;
  /// The shares of cells such as B-NP, and of O.
  double chunk_share(std::size_t column) const { return share_of(chunks_[column]); }
  double outside_share(std::size_t column) const { return share_of(outside_[column]); }

  /// Whether the last column looks like predictions of another: it mostly repeats that.
  bool last_repeats(std::size_t column) const;
  /// Whether nearly all its cells are such as B-NP and O, and not only O.
  bool marks_chunks(std::size_t column) const;
  /// Whether the column marks only a few names within those of the column before, as in GermEval.
  bool is_nested(std::size_t column) const;
  /// Whether the first column counts the tokens of each sentence, from 1 or from 0. Ranges such as
  /// 3-4 may come between.
  bool counts_tokens() const;
  /// Whether it has ten columns, and universal parts of speech where CoNLL-U has them.
  bool has_universal_tags() const;

 private:
  double share_of(std::size_t lines) const;
  void gather_lines(std::string_view text);
  void count_columns();
  void count_tags();
  bool counts_words_in_ten_columns(std::size_t appended) const;

  std::vector<std::string_view> lines_;
  std::vector<std::string_view> first_lines_;  ///< Of each sentence.
  std::vector<std::size_t> chunks_;            ///< In each column, how many cells are such as B-NP.
  std::vector<std::size_t> outside_;           ///< And how many are O.
};

}  // namespace schuss::conll
