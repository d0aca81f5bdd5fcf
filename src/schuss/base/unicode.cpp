#include "schuss/base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <vector>

#include "schuss/base/text.h"

namespace schuss {
namespace {

using Code = utf8proc_int32_t;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Gives -1 for a byte that starts no character.
Code take_code(std::string_view& text) {
  Code code = -1;
  const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
  text.remove_prefix(length > 0 ? length : 1);
  return code;
}

// What is not UTF-8 stays as it is.
void append_normalized(std::string_view text, int more, std::vector<Code>& codes,
                       std::string& out) {
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                                      UTF8PROC_COMPAT | UTF8PROC_IGNORE | more);
  const auto decompose = [&] {
    return utf8proc_decompose(bytes_of(text), std::ssize(text), codes.data(), std::ssize(codes),
                              options);
  };
  auto count = decompose();
  if (count >= std::ssize(codes)) {
    codes.resize(2 * count + 1);
    count = decompose();
  }
  if (count >= 0) count = utf8proc_reencode(codes.data(), count, options);
  out += count >= 0 ? std::string_view(reinterpret_cast<char*>(codes.data()), count) : text;
}

// Most text is mostly ASCII, so only the runs beyond it are looked up. Each takes along the letter
// before it, which an accent may join.
std::string normalized_runs(std::string_view text, int more) {
  const auto is_plain = [](char c) { return (c & 0x80) == 0; };
  std::string out;
  std::vector<Code> codes(64);
  for (const char* done = text.begin(); done != text.end();) {
    const char* first = std::find_if_not(done, text.end(), is_plain);
    const char* const end = std::find_if(first, text.end(), is_plain);
    if (first != done && first != end) --first;
    out.append(done, first);
    append_normalized({first, end}, more, codes, out);
    done = end;
  }
  return out;
}

}  // namespace

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= c;
  return all < 0x80;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    if (const std::string_view start = text.substr(0, 16); is_ascii(start)) {
      text.remove_prefix(start.size());
    } else if (take_code(text) < 0) {
      return false;
    }
  }
  return true;
}

std::string normalized(std::string_view text) {
  return is_ascii(text) ? std::string(text) : normalized_runs(text, 0);
}

std::string folded(std::string_view text) {
  return is_ascii(text) ? lower_case(text) : normalized_runs(lower_case(text), UTF8PROC_CASEFOLD);
}

std::string upper_case(std::string_view text) {
  std::string upper;
  while (!text.empty()) {
    utf8proc_uint8_t bytes[4];
    const auto length = utf8proc_encode_char(utf8proc_toupper(take_code(text)), bytes);
    upper.append(bytes, bytes + length);
  }
  return upper;
}

std::size_t grapheme_bytes(std::string_view text) {
  std::string_view rest = text;
  utf8proc_int32_t state = 0;
  for (Code last = take_code(rest); !rest.empty();) {
    const std::size_t bytes = text.size() - rest.size();
    const Code next = take_code(rest);
    if (utf8proc_grapheme_break_stateful(last, next, &state)) return bytes;
    last = next;
  }
  return text.size();
}

Character take_character(std::string_view& text) {
  const std::string_view whole = text;
  if (const char c = text[0]; c >= 'a' && c <= 'z') {  // The commonest case.
    text.remove_prefix(1);
    return {whole.substr(0, 1), Character::kSmall};
  }
  const utf8proc_category_t category = utf8proc_category(take_code(text));
  const std::string_view bytes = whole.substr(0, whole.size() - text.size());
  switch (category) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT:
      return {bytes, Character::kCapital};
    case UTF8PROC_CATEGORY_LL:
      return {bytes, Character::kSmall};
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
      return {bytes, Character::kCaseless};
    case UTF8PROC_CATEGORY_ND:
      return {bytes, Character::kDigit};
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
      return {bytes, Character::kAccent};
    default:
      return {bytes, Character::kOther};
  }
}

}  // namespace schuss
