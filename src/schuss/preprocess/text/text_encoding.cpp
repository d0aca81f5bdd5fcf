#include "schuss/preprocess/text/text_encoding.h"

#include <algorithm>
#include <bit>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

constexpr std::size_t kMostTerms = std::size_t{1} << 17;
constexpr std::size_t kLongestTerm = 160;
// Of data in memory, terms are counted in a sample of this much text.
constexpr std::size_t kSampledTextBytes = std::size_t{1} << 25;

bool is_word_byte(unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         (c >= 0x80 && c != 0xc2 && c < 0xe2) || (c >= 0xea && c <= 0xed);
}

// By their first byte in UTF-8, characters are letters (most alphabets, and Hangul), punctuation
// (0xc2 and 0xe2), or words by themselves (ideographs, kana and emoji).
template <class Visit>
void for_each_word(std::string_view text, const Visit& visit) {
  for (std::size_t i = 0; i < text.size();) {
    const std::size_t first = i;
    const auto lead = static_cast<unsigned char>(text[i]);
    if (is_word_byte(lead)) {
      while (i < text.size() && is_word_byte(text[i])) ++i;
    } else {
      i += std::max(1, std::countl_one(lead));
      if (lead <= 0xe2) continue;
    }
    visit(text.substr(first, i - first));
  }
}

struct Term {
  std::uint64_t key;
  std::string_view before;  // Empty for a single word.
  std::string_view word;

  std::string text() const {
    return before.empty() ? std::string(word) : fmt::format("{} {}", before, word);
  }
};

template <class Visit>
void for_each_term(std::string_view text, const Visit& visit) {
  const std::string plain = folded(text);
  const NameKey space(" ");
  Term last = {};
  for_each_word(plain, [&](std::string_view word) {
    const NameKey key(word);
    visit(Term{key.value, "", word});
    if (!last.word.empty()) visit(Term{key.after(space.after(last.key)), last.word, word});
    last = {key.value, "", word};
  });
}

void scale_to_unit_length(std::span<SparseEntry> entries) {
  double squares = 0;
  for (const SparseEntry& entry : entries) squares += double{entry.value} * entry.value;
  const auto factor = static_cast<float>(squares > 0 ? 1 / std::sqrt(squares) : 1);
  for (SparseEntry& entry : entries) entry.value *= factor;
}

}  // namespace

std::size_t count_words(std::string_view text) {
  std::size_t count = 0;
  for_each_word(text, [&](std::string_view /*word*/) { ++count; });
  return count;
}

TermCounter::TermCounter(const Texts& texts, std::span<const RowIndex> rows, std::size_t room)
    : room_(room) {
  for (const RowIndex row : rows) bytes_ += texts[row].size();
  // A document's rare words add up to evidence. In a few words, such as a name, they only tell one
  // row from another.
  terms_ = NameCounter(rows.size() < 100 ? 1 : bytes_ >= 40 * rows.size() ? 2 : 8);
}

void TermCounter::add(const Texts& texts, std::span<const RowIndex> rows) {
  for (const RowIndex row : rows) {
    ++rows_;
    for_each_term(texts[row], [&](const Term& term) {
      if (term.before.size() + term.word.size() > kLongestTerm) return;
      terms_.add_for_document(
          term.key, [&] { return term.text(); }, rows_);
    });
    terms_.shrink_to(room_);
  }
}

void TermCounter::add_sample(const Texts& texts, std::span<const RowIndex> rows) {
  add(texts, spread_sample(rows, 1 + rows.size() * kSampledTextBytes / (bytes_ + 1)));
}

TextEncoding TextEncoding::learn(const TermCounter& counter) {
  TextEncoding encoding;
  encoding.rows_ = counter.rows();
  for (const auto& [term, count] : counter.terms().counted()) {
    if (encoding.width() == kMostTerms) break;
    encoding.terms_.emplace_back(term);
    encoding.counts_.push_back(count);
  }
  encoding.index_terms();
  return encoding;
}

void TextEncoding::index_terms() {
  features_ = NameTable(terms_.size());
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    features_[NameKey(terms_[i]).value] = i + 1;
    weights_.push_back(inverse_frequency(counts_[i], static_cast<double>(rows_)));
  }
}

void TextEncoding::encode(std::string_view text, std::uint32_t first,
                          std::vector<SparseEntry>& out) const {
  const std::size_t start = out.size();
  for_each_term(text, [&](const Term& term) {
    if (const std::uint32_t found = features_.find(term.key)) out.push_back({found - 1, 0});
  });
  std::ranges::sort(std::span(out).subspan(start), {}, &SparseEntry::index);
  std::size_t end = start;
  for (std::size_t i = start; i < out.size();) {
    const std::uint32_t feature = out[i].index;
    float times = 0;
    for (; i < out.size() && out[i].index == feature; ++i) ++times;
    out[end++] = {first + feature, damped_count(times) * weights_[feature]};
  }
  out.resize(end);
  scale_to_unit_length(std::span(out).subspan(start));
}

std::string TextEncoding::suffix(std::size_t feature) const {
  return fmt::format(" has '{}'", terms_[feature]);
}

std::string TextEncoding::summary() const {
  return fmt::format("free text, as {} words and word pairs", with_commas(width()));
}

Json TextEncoding::to_json() const {
  return {{"rows", rows_}, {"terms", terms_}, {"counts", counts_}};
}

TextEncoding TextEncoding::from_json(const Json& json) {
  TextEncoding encoding;
  encoding.rows_ = stored::count(json, "rows", 1, limits::kRows);
  json.at("terms").get_to(encoding.terms_);
  encoding.counts_ = stored::numbers<std::uint32_t>(json, "counts", encoding.width());
  encoding.index_terms();
  return encoding;
}

}  // namespace schuss
