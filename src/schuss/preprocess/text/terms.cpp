#include "schuss/preprocess/text/terms.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "schuss/base/unicode.h"
#include "schuss/preprocess/text/name_table.h"

namespace schuss {
namespace {

using enum Alphabet::Kind;

constexpr Alphabet::Range kFirstRanges[] = {{'0', '9', kLetter},       {'a', 'z', kLetter},
                                            {0xc0, 0x1fff, kLetter},   {0x3000, 0x9fff, kSign},
                                            {0xa000, 0xd7ff, kLetter}, {0xe000, 0x10ffff, kSign}};

// Full stops, commas, quotes and hyphens say little, and would come between the words of a pair.
// So :-) and :) are the same.
constexpr Alphabet::Range kRanges[] = {
    {'!', '!', kSign},          {'#', '&', kSign},
    {'(', '+', kSign},          {'/', '/', kSign},
    {'0', '9', kLetter},        {':', '@', kSign},
    {'[', '_', kSign},          {'a', 'z', kLetter},
    {'{', '~', kSign},          {0xa1, 0xa5, kSign},
    {0xc0, 0x60b, kLetter},     {0x60d, 0x61e, kLetter},      // Not Arabic's comma,
    {0x61f, 0x61f, kSign},      {0x620, 0x6d3, kLetter},      // nor its full stop,
    {0x6d5, 0x963, kLetter},    {0x966, 0xdff, kLetter},      // nor India's.
    {0xe00, 0x109f, kUnspaced},                               // Thai, Lao, Tibetan and Burmese.
    {0x10a0, 0x177f, kLetter},  {0x1780, 0x17ff, kUnspaced},  // Khmer.
    {0x1800, 0x1fff, kLetter},  {0x20a0, 0x20cf, kSign},      // Currencies.
    {0x2190, 0x2bff, kSign},                                  // Arrows, hearts, stars and the like.
    {0x2c00, 0x2dff, kLetter},  {0x3003, 0x9fff, kSign},      // Chinese and Japanese.
    {0xa000, 0xd7ff, kLetter},  {0xe000, 0x10ffff, kSign}};

// Moves past a character of UTF-8. It takes whatever bytes there are, if the text is not valid.
char32_t next_code(std::string_view text, std::size_t& place) {
  const auto lead = static_cast<unsigned char>(text[place++]);
  if (lead < 0x80) return lead;
  const int length = std::min(std::countl_one(lead), 4);
  char32_t code = lead & (0x7fU >> length);
  for (int i = 1; i < length && place < text.size(); ++i) code = code << 6 | (text[place++] & 0x3f);
  return code;
}

// Writes a run's n-grams from `out` on, and returns their end. `run` has a space at each end. The
// whole of it is no n-gram, as that would only repeat the word.
Term* write_ngrams(std::string_view run, Term* out) {
  static constexpr std::string_view kMark = {&kNgramMark, 1};
  std::array<std::uint64_t, 4> keys = {};  // Of the mark with the last 1, 2, 3 and 4 characters.
  std::array<const char*, 4> starts = {};
  for (std::size_t place = 0; place < run.size();) {
    const char* const start = run.data() + place;
    next_code(run, place);
    const char* const end = run.data() + place;
    const NameKey key = end == start + 1 ? NameKey({start, 1}) : NameKey({start, end});
    keys = {key.after(kNgramMark), key.after(keys[0]), key.after(keys[1]), key.after(keys[2])};
    starts = {start, starts[0], starts[1], starts[2]};
    for (const std::size_t n : {2, 3}) {
      if (starts[n] == nullptr) break;
      *out = {keys[n], kMark, {starts[n], end}};
      out += out->word.size() < run.size() ? 1 : 0;
    }
  }
  return out;
}

}  // namespace

Alphabet::Alphabet(std::span<const Range> ranges) : ranges_(ranges) {
  for (char32_t code = 0; code < ascii_.size(); ++code)
    ascii_[code] = look_up(code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code);
}

const Alphabet& Alphabet::of(std::size_t revision) {
  static const Alphabet all[kLatest] = {Alphabet(kFirstRanges), Alphabet(kRanges)};
  return all[revision - 1];
}

Alphabet::Kind Alphabet::look_up(char32_t code) const {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &Range::last);
  return range != ranges_.end() && range->first <= code ? range->kind : kSpace;
}

// Each dialect has its own escapes beyond ASCII, so those characters stand as themselves.
std::string Alphabet::class_of(Kind kind) const {
  const auto spelt = [](char32_t code) {
    if (code < 0x80) return fmt::format("\\x{:02x}", std::uint32_t{code});
    const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    std::string bytes(1, static_cast<char>(0xff80U >> more | code >> 6 * more));
    for (int i = more; i-- > 0;) bytes += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
    return bytes;
  };
  std::string text;
  for (const Range& range : ranges_) {
    if (range.kind == kind) text += spelt(range.first) + "-" + spelt(range.last);
  }
  return text;
}

std::string Alphabet::word_pattern() const {
  return fmt::format("[{}]+|[{}{}]", class_of(kLetter), class_of(kUnspaced), class_of(kSign));
}

std::string Alphabet::run_pattern() const {
  return fmt::format("[{}{}]+", class_of(kLetter), class_of(kUnspaced));
}

std::size_t count_words(std::string_view text) {
  constexpr std::size_t kUnspacedInWord = 4;
  const Alphabet& alphabet = Alphabet::of();
  std::size_t words = 0;
  std::size_t unspaced = 0;
  Alphabet::Kind last = kSpace;
  for (std::size_t place = 0; place < text.size();) {
    const char32_t code = next_code(text, place);
    const Alphabet::Kind kind = alphabet.kind_of(code);
    if ((kind == kLetter && last != kLetter) || (kind == kSign && code >= 0x3000)) ++words;
    if (kind == kUnspaced) ++unspaced;
    last = kind;
  }
  return words + (unspaced + kUnspacedInWord - 1) / kUnspacedInWord;
}

bool is_sign(std::string_view term) {
  if (term.empty()) return false;
  std::size_t length = 0;
  const char32_t code = next_code(term, length);
  const bool is_ideograph = (code >= 0x3000 && code < 0x1f000) || code >= 0x20000;
  return length == term.size() && !is_ideograph && Alphabet::of().kind_of(code) == kSign;
}

std::string Term::name() const {
  const bool is_pair = !before.empty() && before[0] != kNgramMark;
  return std::string(before).append(is_pair ? " " : "").append(word);
}

std::span<const Term> TermCutter::cut(std::string_view text, const Alphabet& alphabet,
                                      bool with_ngrams) {
  folded_ = folded(text);
  text = folded_;
  padded_.clear();
  if (with_ngrams) padded_.reserve(3 * text.size());  // Terms point into it.
  runs_ = 0;
  std::size_t count = 0;
  const auto make_room = [&](std::size_t more) {
    if (terms_.size() < count + more) terms_.resize(2 * (count + more));
  };
  const auto end_run = [&](std::string_view run) {
    ++runs_;
    if (!with_ngrams) return;
    const std::size_t start = padded_.size();
    padded_ += ' ';
    padded_ += run;
    padded_ += ' ';
    make_room(2 * run.size());
    count = write_ngrams(std::string_view(padded_).substr(start), &terms_[count]) - terms_.data();
  };

  const NameKey space(" ");
  Term last = {};
  std::size_t run_start = 0;
  for (std::size_t place = 0; place < text.size();) {
    const std::size_t first = place;
    const Alphabet::Kind kind = alphabet.kind_of(next_code(text, place));
    if (kind == kSpace || kind == kSign) {
      if (run_start < first) end_run(text.substr(run_start, first - run_start));
      run_start = place;
      if (kind == kSpace) continue;
    }
    for (std::size_t next = place; kind == kLetter && next < text.size(); place = next) {
      if (alphabet.kind_of(next_code(text, next)) != kLetter) break;
    }
    const std::string_view word = text.substr(first, place - first);
    const NameKey key(word);
    make_room(2);
    if (!last.word.empty()) terms_[count++] = {key.after(space.after(last.key)), last.word, word};
    terms_[count++] = last = {key.value, "", word};
  }
  if (run_start < text.size()) end_run(text.substr(run_start));
  return {terms_.data(), count};
}

}  // namespace schuss
