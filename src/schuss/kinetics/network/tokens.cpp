#include "schuss/kinetics/network/tokens.h"

#include <algorithm>
#include <utility>

namespace schuss::kinetics {
namespace {

// Text that is pasted from a paper or a web page brings the spaces beyond ASCII.
constexpr std::string_view kBlanks[] = {" ",      "\t",     "\u00a0", "\u2002", "\u2003",
                                        "\u2009", "\u200a", "\u200b", "\u202f", "\u205f",
                                        "\u2060", "\u3000", "\ufeff"};
constexpr std::string_view kLongMarks[] = {
    "<->", "<=>", "->", "=>", "→", ":=", "<=", ">=", "==", "!=", "&&", "||", "**"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Any character beyond ASCII counts, so that a rate may be called β.
bool is_letter(char c) {
  return c == '_' || (c & 0x80) != 0 || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

std::size_t length_of_any(std::string_view text, const auto& choices) {
  for (const std::string_view choice : choices) {
    if (text.starts_with(choice)) return choice.size();
  }
  return 0;
}

std::size_t number_length(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  if (end == text.size() || (text[end] | 32) != 'e') return end;
  const std::string_view after = text.substr(end + 1);
  const std::size_t digits = end + (after.starts_with('-') || after.starts_with('+') ? 2 : 1);
  if (digits >= text.size() || !is_digit(text[digits])) return end;  // As in "2E", two enzymes.
  return std::min(text.find_first_not_of("0123456789", digits), text.size());
}

std::size_t name_length(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && (is_letter(text[end]) || is_digit(text[end])) &&
         length_of_any(text.substr(end), kBlanks) + length_of_any(text.substr(end), kLongMarks) ==
             0) {
    ++end;
  }
  return end;
}

}  // namespace

Tokens::Tokens(std::string_view text) : rest_(text) { next_ = scan(); }

Token Tokens::take() { return last_ = std::exchange(next_, scan()); }

bool Tokens::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

void Tokens::skip_blanks() {
  while (true) {
    std::size_t length = length_of_any(rest_, kBlanks);
    if (rest_.starts_with('#') || rest_.starts_with("//")) {
      length = std::min(rest_.find_first_of("\r\n"), rest_.size());
    } else if (rest_.starts_with("/*") && rest_.find("*/", 2) != std::string_view::npos) {
      length = rest_.find("*/", 2) + 2;
      line_ += std::count(rest_.begin(), rest_.begin() + length, '\n');
    }
    if (length == 0) return;
    rest_.remove_prefix(length);
  }
}

Token Tokens::scan() {
  using enum Token::Kind;
  skip_blanks();
  const auto cut = [&](Token::Kind kind, std::size_t length) {
    const Token token = {kind, rest_.substr(0, length), line_};
    rest_.remove_prefix(length);
    line_ += kind == kLineEnd ? 1 : 0;
    return token;
  };
  if (rest_.empty()) return cut(kEnd, 0);
  const char first = rest_.front();
  if (first == '\r' || first == '\n') return cut(kLineEnd, rest_.starts_with("\r\n") ? 2 : 1);
  if (const std::size_t length = length_of_any(rest_, kLongMarks)) return cut(kMark, length);
  if (is_digit(first) || first == '.') return cut(kNumber, number_length(rest_));
  return is_letter(first) ? cut(kName, name_length(rest_)) : cut(kMark, 1);
}

}  // namespace schuss::kinetics
