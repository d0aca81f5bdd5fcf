#include "schuss/data/text_encoding.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"

namespace schuss {
namespace {

constexpr std::size_t kMostTerms = std::size_t{1} << 17;
constexpr std::size_t kMostBucketBits = 24;
constexpr std::size_t kLongestWord = 40;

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
    std::size_t length = std::min(i - first, kLongestWord);
    while (length > 1 && length < i - first && (text[first + length] & 0xc0) == 0x80) --length;
    visit(text.substr(first, length));
  }
}

// Each word in lower case, and each pair with a space between.
template <class Visit>
void for_each_term(std::string_view text, const Visit& visit) {
  const std::string lower = lower_case(text);
  std::array<char, 2 * kLongestWord + 1> pair{};
  std::string_view previous;
  for_each_word(lower, [&](std::string_view word) {
    visit(word);
    if (!previous.empty()) {
      pair[previous.copy(pair.data(), kLongestWord)] = ' ';
      word.copy(&pair[previous.size() + 1], kLongestWord);
      visit(std::string_view(pair.data(), previous.size() + 1 + word.size()));
    }
    previous = word;
  });
}

std::uint32_t bucket_of(std::string_view term, std::size_t bits) {
  return static_cast<std::uint32_t>(XXH3_64bits(term.data(), term.size()) >> (64 - bits));
}

}  // namespace

void scale_to_unit_length(std::span<SparseEntry> entries) {
  double squares = 0;
  for (const SparseEntry& entry : entries) squares += double{entry.value} * entry.value;
  const auto factor = static_cast<float>(squares > 0 ? 1 / std::sqrt(squares) : 1);
  for (SparseEntry& entry : entries) entry.value *= factor;
}

std::size_t count_words(std::string_view text) {
  std::size_t count = 0;
  for_each_word(text, [&](std::string_view /*word*/) { ++count; });
  return count;
}

TextEncoding TextEncoding::learn(const Texts& texts, std::span<const RowIndex> rows) {
  TextEncoding encoding;
  encoding.rows_ = rows.size();
  std::size_t bytes = 0;
  for (const RowIndex row : rows) bytes += texts[row].size();
  encoding.bits_ = std::clamp<std::size_t>(std::bit_width(bytes) + 3, 16, kMostBucketBits);
  // A document's rare words add up to evidence. In a few words, such as a name, they only tell one
  // row from another.
  const std::uint32_t least = rows.size() < 100 ? 1 : bytes >= 40 * rows.size() ? 2 : 8;

  struct Tally {
    std::uint32_t rows;
    RowIndex after_last;
  };
  Buffer<Tally> tallies(std::size_t{1} << encoding.bits_);
  std::vector<std::pair<std::uint32_t, std::string>> kept;
  for (const RowIndex row : rows) {
    for_each_term(texts[row], [&](std::string_view term) {
      const std::uint32_t bucket = bucket_of(term, encoding.bits_);
      if (std::exchange(tallies[bucket].after_last, row + 1) == row + 1) return;
      if (++tallies[bucket].rows == least) kept.emplace_back(bucket, term);
    });
  }
  const auto rank = [&](const auto& term) {
    return std::pair(~tallies[term.first].rows, term.first);
  };
  const auto end = kept.begin() + static_cast<std::ptrdiff_t>(std::min(kept.size(), kMostTerms));
  std::ranges::nth_element(kept, end, {}, rank);
  std::ranges::sort(kept.begin(), end, {}, rank);
  for (auto& [bucket, term] : std::span(kept.begin(), end)) {
    encoding.terms_.push_back(std::move(term));
    encoding.counts_.push_back(tallies[bucket].rows);
  }
  encoding.index_terms();
  return encoding;
}

void TextEncoding::index_terms() {
  features_.reserve(terms_.size());
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    features_.emplace(bucket_of(terms_[i], bits_), i);
    weights_.push_back(inverse_frequency(counts_[i], static_cast<double>(rows_)));
  }
}

void TextEncoding::encode(std::string_view text, std::uint32_t first,
                          std::vector<SparseEntry>& out) const {
  const std::size_t start = out.size();
  for_each_term(text, [&](std::string_view term) {
    const auto found = features_.find(bucket_of(term, bits_));
    if (found != features_.end()) out.push_back({found->second, 0});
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
  return fmt::format("free text, as {} hashed words and word pairs", with_commas(width()));
}

Json TextEncoding::to_json() const {
  return {{"bits", bits_}, {"rows", rows_}, {"terms", terms_}, {"counts", counts_}};
}

TextEncoding TextEncoding::from_json(const Json& json) {
  TextEncoding encoding;
  encoding.bits_ = stored::count(json, "bits", 1, 32);
  encoding.rows_ = stored::count(json, "rows", 1, limits::kRows);
  json.at("terms").get_to(encoding.terms_);
  encoding.counts_ = stored::numbers<std::uint32_t>(json, "counts", encoding.width());
  encoding.index_terms();
  return encoding;
}

}  // namespace schuss
