// Cuts a network's text into names, numbers and marks.
#pragma once

#include <cstddef>
#include <string_view>

namespace schuss::kinetics {

struct Token {
  enum class Kind { kName, kNumber, kMark, kLineEnd, kEnd };
  Kind kind = Kind::kEnd;
  std::string_view text;
  std::size_t line = 1;
};

/// A copy is a way to look ahead.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  const Token& next() const { return next_; }
  /// The last one taken.
  const Token& last() const { return last_; }
  Token take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);

 private:
  void skip_blanks();
  Token scan();

  std::string_view rest_;
  std::size_t line_ = 1;
  Token next_;
  Token last_;
};

}  // namespace schuss::kinetics
