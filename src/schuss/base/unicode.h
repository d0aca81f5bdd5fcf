// Text beyond ASCII, in UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace schuss {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Unicode's NFKC without invisible characters, in which texts that look alike are equal: an accent
/// may be part of its letter or follow it, and a letter may be of full width.
std::string normalized(std::string_view text);
/// The same with letter case folded.
std::string folded(std::string_view text);
std::string upper_case(std::string_view text);

struct Character {
  enum Kind { kCapital, kSmall, kCaseless, kDigit, kAccent, kOther };

  std::string_view bytes;
  Kind kind;
};

/// Takes the first character from a text that has one.
Character take_character(std::string_view& text);
/// The length of the first grapheme cluster: what is shown as one character, such as a flag.
std::size_t grapheme_bytes(std::string_view text);

}  // namespace schuss
