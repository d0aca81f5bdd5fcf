// The smallest parts into which a tagger's tokenizer cuts text. A token is one or more of them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/unicode.h"

namespace schuss {

struct TextPiece {
  enum class Kind {
    kWord,    ///< A run of letters and digits.
    kLetter,  ///< One letter of a script without spaces.
    kMark,    ///< Any other character.
  };

  std::string_view source;    ///< Within the text, with any accents that follow it.
  std::string_view spelling;  ///< The same, or what the training data writes for it.
  Kind kind;
  bool touches;         ///< Nothing stands between it and the piece before.
  bool joined = false;  ///< It is in the same token as that.

  bool is_word() const { return kind == Kind::kWord; }
  bool is_mark() const { return kind == Kind::kMark; }
  bool is_apostrophe() const { return spelling == "'" || spelling == "’"; }
};

/// Invisible characters count too.
bool is_white_space(const Character& character);
/// Whether it is a letter, digit or accent of a script that has spaces between its words.
bool joins_word(const Character& character);

/// Appends the pieces of `text`, which must outlive them.
void cut_into_pieces(std::string_view text, std::vector<TextPiece>& pieces);

/// Names a mark together with the kinds of word that it touches: "0,0" in 1,000, "@a" in @ann, and
/// "A." in an initial. Either word may be null.
std::string joint_name(const TextPiece* left, const TextPiece& mark, const TextPiece* right);

}  // namespace schuss
