// Cuts plain text into tokens as a tagger's training data was cut.
//
// Corpora disagree: the Penn Treebank has "well-known", "do" "n't" and "-LRB-", Universal
// Dependencies cuts at hyphens, and tweets keep "@ann" and ":)" whole. So text is first cut into
// its smallest pieces, and what is learnt from the training tokens says which to join again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/sentences.h"
#include "schuss/data/text/pieces.h"

namespace schuss {

struct TextToken {
  std::string_view source;  ///< Within the text.
  std::string spelling;     ///< As the training data would have it.
  bool is_part = false;     ///< Of a multiword token, which may not spell it out.
};

/// One that has learnt nothing gives each piece as a token.
struct Tokenizer {
  using Names = std::set<std::string, std::less<>>;

  static constexpr std::size_t kLongestWord = 64;  ///< Bytes.
  /// The one clitic that takes a letter from its word.
  static constexpr std::string_view kNegation = "n't";
  /// If tokens keep this joint, they keep whole addresses of the web and of mail.
  static constexpr std::string_view kAddressJoint = ":/";

  /// Marks that stay with what they touch: a joint_name, or two marks.
  Names joints;
  /// Tokens such as 's and l', which are cut from the word that they touch. Case is folded.
  Names clitics;
  /// Tokens of several pieces that the above would cut, such as "Mr." and the words of Chinese.
  Names words;
  /// What the training data writes for a mark that it does not use.
  std::map<std::string, std::string, std::less<>> spellings;
  /// CoNLL-U's multiword tokens that the above leave whole, and their words: "del" is "de" "el".
  std::map<std::string, std::vector<std::string>, std::less<>> multiwords;

  /// From the first column.
  static Tokenizer of(const Sentences& sentences);
  static Tokenizer from_json(const Json& json);
  Json to_json() const;

  std::vector<TextToken> operator()(std::string_view text) const;

  /// Sets `joined` by all but the words.
  void join_by_rules(std::span<TextPiece> pieces) const;
};

/// Calls `use(word, count)` for each of the sorted `words` that the first `count` pieces spell,
/// shortest first. Those are two or more, and touch.
template <class Words, class Use>
void for_each_word_at(std::span<const TextPiece> pieces, const Words& words, const Use& use) {
  std::string start(pieces.size() > 1 && pieces[1].touches ? pieces[0].spelling : "");
  for (std::size_t i = 1; i < pieces.size() && pieces[i].touches; ++i) {
    const auto word = words.lower_bound(start += pieces[i].spelling);
    if (word == words.end() || !word->starts_with(start)) return;
    if (word->size() == start.size()) use(*word, i + 1);
  }
}

}  // namespace schuss
