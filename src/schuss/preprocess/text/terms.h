// Cuts text into terms: words, pairs of neighbouring words, and character n-grams.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace schuss {

/// What each character is to the cutting. A model keeps the alphabet that it was trained with.
class Alphabet {
 public:
  enum Kind : std::uint8_t {
    kSpace,
    kLetter,    ///< A run of these is a word.
    kUnspaced,  ///< A letter of a script without spaces, such as Thai. Each counts as a word.
    kSign,      ///< A word by itself, and no letter: an ideograph, an emoji, or a mark such as ?
  };
  struct Range {
    char32_t first;
    char32_t last;
    Kind kind;
  };

  static constexpr std::size_t kLatest = 2;
  /// `revision` counts from 1.
  static const Alphabet& of(std::size_t revision = kLatest);

  Kind kind_of(char32_t code) const { return code < 128 ? ascii_[code] : look_up(code); }
  /// Regular expressions for folded text: for its words, and for the runs that n-grams come from.
  std::string word_pattern() const;
  std::string run_pattern() const;

 private:
  explicit Alphabet(std::span<const Range> ranges);
  Kind look_up(char32_t code) const;
  std::string class_of(Kind kind) const;

  std::span<const Range> ranges_;  // In rising order.
  std::array<Kind, 128> ascii_ = {};
};

/// About how many words a reader would see.
std::size_t count_words(std::string_view text);

/// Whether a term is one sign or emoji. An ideograph is none.
bool is_sign(std::string_view term);

/// An n-gram's name starts with this, which no word has. A space in it marks an end of its run.
inline constexpr char kNgramMark = '.';

struct Term {
  std::uint64_t key;        ///< The NameKey value of its name.
  std::string_view before;  ///< A pair's first word, or kNgramMark.
  std::string_view word;

  std::string name() const;
};

/// Its memory serves one text after another.
class TermCutter {
 public:
  /// The terms last until the next call. The n-grams have 3 and 4 characters.
  std::span<const Term> cut(std::string_view text, const Alphabet& alphabet, bool with_ngrams);
  /// The runs of letters in the last text.
  std::size_t runs() const { return runs_; }

 private:
  std::string folded_;
  std::string padded_;  // Each run, between two spaces.
  std::vector<Term> terms_;
  std::size_t runs_ = 0;
};

}  // namespace schuss
