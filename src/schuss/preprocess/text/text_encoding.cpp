#include "schuss/preprocess/text/text_encoding.h"

#include <algorithm>
#include <bit>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

constexpr std::size_t kMostTerms = std::size_t{1} << 18;
constexpr std::size_t kMostTermsInField = std::size_t{1} << 17;
constexpr std::size_t kLongestTerm = 160;
// Of data in memory, terms are counted in a sample of this much text.
constexpr std::size_t kSampledTextBytes = std::size_t{1} << 25;
// So little text has about kMostTerms terms at most, even with those that come once.
constexpr std::size_t kLittleTextBytes = std::size_t{1} << 21;
constexpr float kOverlapWeight = 0.7F;
constexpr double kUsualNgramsInWord = 10;
// N-grams help where one misspelt or unseen word is much of a text. They fade out between these
// numbers of words in a row.
constexpr double kShortText = 32;
constexpr double kLongText = 128;
// In all rows together. With more text than that, most misspellings are words of their own.
constexpr double kMostNgramEntries = 24e6;

bool is_ngram(std::string_view term) { return term.starts_with(kNgramMark); }

// Counts a row's features and puts them in order, with a bitmap of two levels. That takes a tenth
// of the time of a sort. Only a feature that repeats touches its count, which is seldom in the
// cache.
class FeatureTally {
 public:
  void make_room(std::size_t features) {
    if (repeats_.size() >= features) return;
    repeats_.resize(features);
    bits_.resize(divide_up(features, 64));
    used_words_.resize(divide_up(bits_.size(), 64));
  }

  void add(std::uint32_t feature) {
    Bits& bits = bits_[feature / 64];
    const std::uint64_t bit = std::uint64_t{1} << feature % 64;
    if ((bits.seen & bit) != 0) ++repeats_[feature];
    bits.repeated |= bits.seen & bit;
    bits.seen |= bit;
    used_words_[feature / 4096] |= std::uint64_t{1} << feature / 64 % 64;
  }

  // Calls `take(feature, count)` in rising order, and forgets them.
  template <class Take>
  void drain(const Take& take) {
    for (std::uint32_t top = 0; top < used_words_.size(); ++top) {
      for (auto words = std::exchange(used_words_[top], 0); words != 0; words &= words - 1) {
        const std::uint32_t word = 64 * top + std::countr_zero(words);
        const auto [seen, repeated] = std::exchange(bits_[word], {});
        for (auto bits = seen; bits != 0; bits &= bits - 1) {
          const std::uint32_t feature = 64 * word + std::countr_zero(bits);
          const bool repeats = (repeated >> feature % 64 & 1) != 0;
          take(feature, repeats ? 1 + std::exchange(repeats_[feature], 0) : 1);
        }
      }
    }
  }

 private:
  struct Bits {
    std::uint64_t seen = 0;
    std::uint64_t repeated = 0;
  };

  std::vector<std::uint32_t> repeats_;
  std::vector<Bits> bits_;
  std::vector<std::uint64_t> used_words_;
};

}  // namespace

TermCounter::TermCounter(const Texts& texts, std::span<const RowIndex> rows, std::size_t room,
                         bool as_field)
    : as_field_(as_field), all_rows_(rows.size()), room_(room) {
  for (const RowIndex row : rows) bytes_ += texts[row].size();
  if (as_field) {
    // A document's rare words add up to evidence. In a few words, such as a name, they only tell
    // one row from another.
    terms_ = NameCounter(rows.size() < 100 ? 1 : bytes_ >= 40 * rows.size() ? 2 : 8);
    return;
  }
  terms_ = NameCounter(bytes_ <= kLittleTextBytes ? 1 : 2);
  const std::vector<RowIndex> sample = spread_sample(rows, 256);
  TermCutter cutter;
  double words = 1;
  for (const RowIndex row : sample) {
    cutter.cut(texts[row], Alphabet::of(), false);
    words += static_cast<double>(cutter.runs()) / static_cast<double>(sample.size());
  }
  ngram_share_ =
      std::clamp(std::log(kLongText / words) / std::log(kLongText / kShortText), 0.0, 1.0);
}

void TermCounter::add(const Texts& texts, std::span<const RowIndex> rows) {
  TermCutter cutter;
  for (const RowIndex row : rows) {
    ++rows_;
    const std::span<const Term> terms = cutter.cut(texts[row], Alphabet::of(), ngram_share_ > 0);
    for (const Term& term : terms) terms_.prefetch(term.key);
    for (const Term& term : terms) {
      if (term.before.size() + term.word.size() > kLongestTerm) continue;
      terms_.add_for_document(
          term.key, [&] { return term.name(); }, rows_);
    }
    terms_.shrink_to(room_);
  }
}

void TermCounter::add_sample(const Texts& texts, std::span<const RowIndex> rows) {
  add(texts, spread_sample(rows, 1 + rows.size() * kSampledTextBytes / (bytes_ + 1)));
}

TextEncoding TextEncoding::learn(const TermCounter& counter) {
  TextEncoding encoding;
  encoding.rows_ = counter.rows_;
  if (!counter.as_field_) encoding.overlap_weight_ = kOverlapWeight;
  const std::vector<ValueCount> counted = counter.terms_.counted();

  // The commonest n-grams cost the most and say the least, so they are the ones to go.
  double entries = 0;
  double words = 1;
  for (const auto& [term, count] : counted) {
    if (is_ngram(term)) entries += static_cast<double>(count);
    if (!is_ngram(term) && term.find(' ') == term.npos) words += static_cast<double>(count);
  }
  const double counted_share = std::min(1.0, 1.0 * counter.rows_ / counter.all_rows_);
  const double room = std::min(counter.ngram_share_ * entries, counted_share * kMostNgramEntries);
  std::string names;
  std::size_t width = 0;
  for (const auto& [term, count] : counted) {
    if (width == (counter.as_field_ ? kMostTermsInField : kMostTerms)) break;
    if (is_ngram(term) && entries > room) {
      entries -= static_cast<double>(count);
      continue;
    }
    names.append(term).push_back('\0');
    encoding.add_count(count);
    ++width;
  }
  encoding.terms_ = Vocabulary(std::move(names));
  const double ngrams_in_word = std::min(entries / words, kUsualNgramsInWord);
  encoding.sign_weight_ =
      static_cast<float>(std::sqrt(1 + ngrams_in_word * kOverlapWeight * kOverlapWeight));
  encoding.weigh_terms();
  return encoding;
}

void TextEncoding::add_count(std::uint32_t rows) {
  if (runs_.empty() || runs_.back().rows != rows) runs_.push_back({rows, 0});
  ++runs_.back().terms;
}

void TextEncoding::weigh_terms() {
  weights_.reserve(width());
  for (const Run& run : runs_) {
    const float rarity = inverse_frequency(run.rows, static_cast<double>(rows_));
    for (std::uint32_t i = 0; i < run.terms; ++i) {
      const std::string_view term = terms_.name(weights_.size());
      ngrams_ += is_ngram(term) ? 1 : 0;
      const bool overlaps = is_ngram(term) || term.find(' ') != term.npos;
      weights_.push_back((overlaps ? overlap_weight_ : is_sign(term) ? sign_weight_ : 1) * rarity);
    }
  }
}

void TextEncoding::encode(std::string_view text, std::uint32_t first,
                          std::vector<SparseEntry>& out) const {
  struct Scratch {
    TermCutter cutter;
    FeatureTally tally;
  };
  thread_local Scratch scratch;
  FeatureTally& tally = scratch.tally;
  tally.make_room(width());
  const std::span<const Term> terms = scratch.cutter.cut(text, alphabet(), has_ngrams());
  const NameTable& features = terms_.table();
  const std::size_t start = out.size();
  out.resize(start + std::min(terms.size(), width()));
  for (const Term& term : terms) features.prefetch(term.key);
  for (const Term& term : terms) {
    if (const std::uint32_t found = features.find(term.key)) {
      prefetch_line(&weights_[found - 1]);
      tally.add(found - 1);
    }
  }
  SparseEntry* end = out.data() + start;
  double squares = 0;
  tally.drain([&](std::uint32_t feature, std::uint32_t count) {
    const float value = damped_count(static_cast<float>(count)) * weights_[feature];
    *end++ = {first + feature, value};
    squares += double{value} * value;
  });
  out.resize(end - out.data());
  const auto factor = static_cast<float>(squares > 0 ? 1 / std::sqrt(squares) : 1);
  for (SparseEntry& entry : std::span(out).subspan(start)) entry.value *= factor;
}

std::string TextEncoding::suffix(std::size_t feature) const {
  const std::string_view term = terms_.name(feature);
  return is_ngram(term) ? fmt::format(" has the letters '{}'", term.substr(1))
                        : fmt::format(" has '{}'", term);
}

std::string TextEncoding::summary() const {
  return fmt::format(
      "free text, as {} words and word pairs{}", with_commas(width() - ngrams_),
      has_ngrams() ? fmt::format(", and {} character n-grams", with_commas(ngrams_)) : "");
}

Json TextEncoding::to_json() const {
  Json json = {{"rows", rows_}, {"bytes", terms_.bytes().size()}, {"counts", Json::array()}};
  for (const Run& run : runs_) json["counts"].push_back({run.rows, run.terms});
  if (revision_ > 1)
    json.update({{"alphabet", revision_},
                 {"overlap_weight", overlap_weight_},
                 {"sign_weight", sign_weight_}});
  return json;
}

TextEncoding TextEncoding::from_json(const Json& json, std::string_view& vocabulary) {
  TextEncoding encoding;
  encoding.rows_ = stored::count(json, "rows", 1, limits::kRows);
  std::string names;
  if (json.contains("terms")) {  // Format 1 lists each term and its count.
    const auto terms = json.at("terms").get<std::vector<std::string>>();
    for (const std::string& term : terms) names.append(term).push_back('\0');
    for (const std::uint32_t count : stored::numbers<std::uint32_t>(json, "counts", terms.size()))
      encoding.add_count(count);
  } else {
    names = vocabulary.substr(0, stored::count(json, "bytes", 0, vocabulary.size()));
    vocabulary.remove_prefix(names.size());
    for (const Json& run : stored::list(json, "counts")) {
      stored::require(run.at(0).is_number_unsigned() && run.at(1).is_number_unsigned(), "counts");
      encoding.runs_.push_back({run[0].get<std::uint32_t>(), run[1].get<std::uint32_t>()});
    }
  }
  encoding.terms_ = Vocabulary(std::move(names));
  std::size_t counted = 0;
  for (const Run& run : encoding.runs_) counted += run.terms;
  stored::require(counted == encoding.width(), "counts");
  encoding.revision_ = 1;
  if (json.contains("alphabet")) {
    encoding.revision_ = stored::count(json, "alphabet", 2, Alphabet::kLatest);
    const auto weight = [&](const char* key) {
      const double value = stored::number(json, key);
      stored::require(value > 0 && value <= 100, key);
      return static_cast<float>(value);
    };
    encoding.overlap_weight_ = weight("overlap_weight");
    encoding.sign_weight_ = weight("sign_weight");
  }
  encoding.weigh_terms();
  return encoding;
}

}  // namespace schuss
