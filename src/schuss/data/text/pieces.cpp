#include "schuss/data/text/pieces.h"

#include "schuss/base/text.h"

namespace schuss {
namespace {

// Thai, Lao, Burmese, Khmer, Chinese and Japanese have no spaces between their words.
bool is_unspaced_letter(std::string_view bytes) {
  const auto within = [&](std::string_view first, std::string_view last) {
    return bytes >= first && bytes <= last;
  };
  return within("\u0e00", "\u0eff") || within("\u1000", "\u109f") || within("\u1780", "\u17ff") ||
         within("\u2e80", "\u9fff") || within("\uf900", "\ufaff") || within("\uff66", "\uff9f") ||
         within("\U00020000", "\U0003ffff");
}

char kind_of_word(std::string_view word, char edge, const TextPiece& mark) {
  if (edge >= '0' && edge <= '9') return '0';
  const bool is_initial =
      mark.spelling == "." && take_character(word).kind == Character::kCapital && word.empty();
  return is_initial ? 'A' : 'a';
}

}  // namespace

bool is_white_space(const Character& character) {
  if (character.kind != Character::kOther) return false;
  constexpr std::string_view kLineBreaks = "\xc2\x85\u2028\u2029";
  return character.bytes <= " " ||
         (character.bytes.size() > 1 && kLineBreaks.find(character.bytes) != kLineBreaks.npos) ||
         (character.bytes.size() > 1 && trim(normalized(character.bytes)).empty());
}

bool joins_word(const Character& character) {
  return character.kind != Character::kOther &&
         (character.bytes.size() < 3 || !is_unspaced_letter(character.bytes));
}

void cut_into_pieces(std::string_view text, std::vector<TextPiece>& pieces) {
  using Kind = TextPiece::Kind;
  constexpr std::string_view kKeycap = "\u20e3";  // Makes an emoji of the digit before it.
  for (bool is_open = false; !text.empty();) {
    const Character character = take_character(text);
    const Kind kind = joins_word(character)                 ? Kind::kWord
                      : character.kind == Character::kOther ? Kind::kMark
                                                            : Kind::kLetter;
    if (is_open && (character.kind == Character::kAccent || character.bytes == kKeycap ||
                    (kind == Kind::kWord && pieces.back().is_word()))) {
      TextPiece& last = pieces.back();
      last.spelling = last.source = {last.source.data(), text.data()};
    } else if (is_white_space(character)) {
      is_open = false;
    } else {
      pieces.push_back({character.bytes, character.bytes, kind, is_open});
      is_open = true;
    }
  }
}

std::string joint_name(const TextPiece* left, const TextPiece& mark, const TextPiece* right) {
  std::string name;
  if (left != nullptr) name += kind_of_word(left->source, left->source.back(), mark);
  name += mark.spelling;
  if (right != nullptr) name += kind_of_word(right->source, right->source.front(), mark);
  return name;
}

}  // namespace schuss
