#include "schuss/onnx/text.h"

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/onnx/features.h"

namespace schuss::onnx {
namespace {

// Sequences of tokens, each of which is a feature.
class TokenSequences {
 public:
  void add(const std::vector<std::string>& tokens, std::int64_t feature) {
    if (tokens.empty()) return;
    lengths_.resize(std::max(lengths_.size(), tokens.size()));
    auto& [pool, features] = lengths_[tokens.size() - 1];
    pool.insert(pool.end(), tokens.begin(), tokens.end());
    features.push_back(feature);
    width_ = feature + 1;
  }

  // How often each row has each of `width` features.
  Name counts_in(const Name& tokens, std::int64_t width, Graph& graph) const {
    std::vector<std::string> pool;
    Integers features;
    Integers starts;
    for (const OfLength& own : lengths_) {
      starts.push_back(std::ssize(pool));
      pool.insert(pool.end(), own.pool.begin(), own.pool.end());
      features.insert(features.end(), own.features.begin(), own.features.end());
    }
    const Name counts = graph("TfIdfVectorizer", {tokens},
                              {{"mode", "TF"},
                               {"min_gram_length", std::int64_t{1}},
                               {"max_gram_length", std::ssize(starts)},
                               {"max_skip_count", std::int64_t{0}},
                               {"ngram_counts", starts},
                               {"ngram_indexes", features},
                               {"pool_strings", pool}});
    return width_ == width ? counts
                           : graph("Pad", {counts, graph.list(Integers{0, 0, 0, width - width_})});
  }

 private:
  struct OfLength {
    std::vector<std::string> pool;
    Integers features;
  };

  std::vector<OfLength> lengths_;
  std::int64_t width_ = 0;
};

std::vector<std::string> characters_of(std::string_view text) {
  std::vector<std::string> characters;
  while (!text.empty()) characters.emplace_back(take_character(text).bytes);
  return characters;
}

}  // namespace

Name add_text(const TextEncoding& encoding, const std::string& column, const Name& words,
              Graph& graph) {
  const std::int64_t width = std::ssize(encoding.terms());
  TokenSequences of_words;
  TokenSequences of_characters;
  for (std::int64_t feature = 0; feature < width; ++feature) {
    const std::string_view term = encoding.terms().name(feature);
    term.starts_with(kNgramMark) ? of_characters.add(characters_of(term.substr(1)), feature)
                                 : of_words.add(split(term, ' '), feature);
  }
  graph.note("word_pattern", encoding.alphabet().word_pattern());
  Name counts = of_words.counts_in(words, width, graph);
  if (encoding.has_ngrams()) {
    graph.note("run_pattern", encoding.alphabet().run_pattern());
    const Name characters =
        graph.input(column + kCharactersSuffix, Type::kString, std::vector<std::size_t>{0});
    counts = graph("Add", {counts, of_characters.counts_in(characters, width, graph)});
  }
  return unit_rows(
      graph("Mul", {damped(counts, 1, HUGE_VALF, graph), graph.list(encoding.weights())}), graph);
}

}  // namespace schuss::onnx
