#include <algorithm>
#include <cmath>
#include <cstring>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/population.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/feature_encoder.h"
#include "schuss/preprocess/text/feature_template.h"
#include "schuss/preprocess/text/vocabulary.h"

namespace schuss {
namespace {

// The cut-off of Bottou's experiment with the template of CRF++.
constexpr std::uint64_t kMinCountOfGivenFeatures = 3;
// A word that training sees once is then like a new one, and trains the affixes and shapes that
// must tag those.
constexpr std::uint64_t kMinCountOfDefaultFeatures = 2;

const Sentences& sentences_in(const Dataset& data, std::size_t columns) {
  const auto form = [](std::size_t count) {
    return count > 0 ? fmt::format("tokens with {} columns apart from the tag", count)
                     : "tokens with named features";
  };
  const auto* sentences = std::get_if<Sentences>(&data.features);
  if (sentences == nullptr || sentences->columns != columns) {
    throw Error("the model takes {}, but {} holds {}", form(columns), data.source,
                sentences != nullptr ? form(sentences->columns) : "no sentences");
  }
  return *sentences;
}

// Threads list their tokens' features with room for all to be known, and `finish` closes the gaps.
class ListWriter {
 public:
  ListWriter(std::size_t tokens, std::size_t first_pattern, std::size_t patterns)
      : first_pattern_(first_pattern),
        patterns_(patterns),
        starts_(tokens + 1),
        indices_(tokens * patterns) {}

  // `numbers` is [pattern][token] for a sentence, from the NameTable. Those in the range count.
  void write(std::size_t first_token, std::size_t length, const std::uint32_t* numbers,
             std::uint32_t first_number, std::uint32_t count, std::uint32_t first_index) {
    for (std::size_t t = 0; t < length; ++t) {
      std::uint32_t* list = &indices_[(first_token + t) * patterns_];
      std::size_t used = 0;
      for (std::size_t p = first_pattern_; p < first_pattern_ + patterns_; ++p) {
        const std::uint32_t place = numbers[p * length + t] - first_number;
        list[used] = first_index + place;
        used += static_cast<std::size_t>(place < count);
      }
      starts_[first_token + t + 1] = used;
    }
  }

  FeatureLists finish() && {
    for (std::size_t token = 0; token + 1 < starts_.size(); ++token) {
      std::memmove(&indices_[starts_[token]], &indices_[token * patterns_],
                   starts_[token + 1] * sizeof(std::uint32_t));
      starts_[token + 1] += starts_[token];
    }
    indices_.truncate(starts_[starts_.size() - 1]);
    return {std::move(starts_), std::move(indices_)};
  }

 private:
  std::size_t first_pattern_;
  std::size_t patterns_;
  Buffer<std::uint64_t> starts_;
  Buffer<std::uint32_t> indices_;
};

// The vocabulary has the features of U patterns, and after them those of B patterns.
class TemplateEncoder final : public FeatureEncoder {
 public:
  TemplateEncoder(FeatureTemplate patterns, std::size_t columns, Vocabulary names,
                  std::size_t features)
      : template_(std::move(patterns)),
        columns_(columns),
        names_(std::move(names)),
        features_(features) {}

  Examples apply(const Dataset& data, ThreadPool& pool,
                 std::vector<std::string>& notices) const override {
    const Sentences& sentences = sentences_in(data, columns_);
    if (columns_ > 1) tell_of_strange_column(data.source, sentences, notices);
    const std::size_t unigrams = template_.unigram_patterns();
    const std::size_t pairs = names_.size() - features_;
    ListWriter lists(sentences.tokens(), 0, unigrams);
    ListWriter pair_lists(pairs > 0 ? sentences.tokens() : 0, unigrams,
                          template_.patterns().size() - unigrams);
    pool.run_ranges(sentences.rows, 128, [&](std::size_t first, std::size_t count) {
      TemplateExpander expander(template_, sentences);
      std::vector<std::uint32_t> numbers;
      for (std::size_t row = first; row < first + count; ++row) {
        const std::span<const std::uint64_t> keys = expander.keys(row);
        numbers.resize(keys.size());
        for (const std::uint64_t key : keys) names_.table().prefetch(key);
        for (std::size_t i = 0; i < keys.size(); ++i) numbers[i] = names_.table().find(keys[i]);
        const std::size_t token = sentences.starts[row];
        const std::size_t length = sentences.starts[row + 1] - token;
        lists.write(token, length, numbers.data(), 1, features_, 0);
        if (pairs == 0) continue;
        pair_lists.write(token, length, numbers.data(), features_ + 1, pairs,
                         template_.shared_pair() ? 1 : 0);
      }
    });
    return {Sequences{sentences.rows, features_, sentences.starts, std::move(lists).finish(),
                      template_.shared_pair(),
                      pairs > 0 ? std::move(pair_lists).finish() : FeatureLists()}};
  }

  Shape shape() const override { return {features_}; }
  bool uses_column(std::size_t column) const override {
    return std::ranges::count(template_.views(), column, &FeatureTemplate::View::column) > 0;
  }
  std::size_t pair_features() const override {
    return names_.size() - features_ + (template_.shared_pair() ? 1 : 0);
  }
  std::string feature_name(std::size_t feature) const override {
    return std::string(names_.name(feature));
  }
  std::vector<std::string> summary() const override {
    return {fmt::format("sentences: {} features of tokens from {} patterns",
                        with_commas(names_.size()), template_.patterns().size())};
  }
  Json to_json() const override {
    return {{"kind", "sentences"},
            {"template", template_.text()},
            {"columns", columns_},
            {"features", features_}};
  }
  std::string vocabulary() const override { return names_.bytes(); }

 private:
  // Columns are matched by their number, which others may have too, and so may a line of plain
  // text. Words can all be new, but the cells of a further column, such as parts of speech, cannot.
  void tell_of_strange_column(const std::string& source, const Sentences& sentences,
                              std::vector<std::string>& notices) const {
    constexpr std::size_t kEnoughTokens = 200;
    constexpr std::size_t kTokensPerKnown = 10;
    std::vector<std::size_t> known(template_.unigram_patterns());
    std::size_t tokens = 0;
    TemplateExpander expander(template_, sentences);
    for (std::size_t row = 0; row < sentences.rows && tokens < kEnoughTokens; ++row) {
      const std::span<const std::uint64_t> keys = expander.keys(row);
      const std::size_t length = keys.size() / template_.patterns().size();
      for (std::size_t i = 0; i < known.size() * length; ++i)
        known[i / length] += names_.table().find(keys[i]) != 0 ? 1 : 0;
      tokens += length;
    }
    for (std::size_t p = 0; p < known.size(); ++p) {
      const std::vector<FeatureTemplate::Macro>& macros = template_.patterns()[p].macros;
      if (macros.size() != 1 || macros[0].offset != 0) continue;
      const FeatureTemplate::View& view = template_.views()[macros[0].view];
      if (view.column == 0 || view.kind != FeatureTemplate::View::Kind::kCell || !uses_column(0) ||
          kTokensPerKnown * known[p] >= tokens) {
        continue;
      }
      notices.push_back(fmt::format(
          "{}: the model reads {} as a further column of the token {}, but knows hardly any value "
          "in that column; it needs the columns that it was trained on, and cannot tag plain text",
          source, quote(sentences.cells[view.column]), quote(sentences.cells[0])));
      return;
    }
  }

  FeatureTemplate template_;
  std::size_t columns_;
  Vocabulary names_;
  std::size_t features_;
};

// For each entry of the cells, its feature plus 1, or 0.
std::vector<std::uint32_t> numbers_of_entries(const Texts& cells, const Vocabulary& names) {
  std::vector<std::uint32_t> numbers(cells.entries());
  for (std::size_t code = 0; code < numbers.size(); ++code) {
    numbers[code] = names.table().find(NameKey(cells.entry(code)).value);
  }
  return numbers;
}

class NamedFeatureEncoder final : public FeatureEncoder {
 public:
  // Each feature's values are divided by its range. There are none if all are 1.
  NamedFeatureEncoder(Vocabulary names, std::vector<float> ranges)
      : names_(std::move(names)), ranges_(std::move(ranges)) {}

  Examples apply(const Dataset& data, ThreadPool& /*pool*/,
                 std::vector<std::string>& /*notices*/) const override {
    const Sentences& sentences = sentences_in(data, 0);
    const std::vector<std::uint32_t> numbers = numbers_of_entries(sentences.cells, names_);
    const bool valued = !sentences.values.empty() || !ranges_.empty();
    Buffer<std::uint64_t> starts(sentences.tokens() + 1);
    Buffer<std::uint32_t> indices(sentences.cells.codes.size());
    Buffer<float> values(valued ? indices.size() : 0);
    std::size_t used = 0;
    for (std::size_t token = 0, cell = 0; token < sentences.tokens(); starts[++token] = used) {
      for (; cell < sentences.cell_starts[token + 1]; ++cell) {
        const std::uint32_t number = numbers[sentences.cells.codes[cell]];
        if (number == 0) continue;
        if (valued) {
          values[used] = (sentences.values.empty() ? 1 : sentences.values[cell]) /
                         (ranges_.empty() ? 1 : ranges_[number - 1]);
        }
        indices[used++] = number - 1;
      }
    }
    indices.truncate(used);
    values.truncate(used);
    return {Sequences{sentences.rows,
                      names_.size(),
                      sentences.starts,
                      {std::move(starts), std::move(indices), std::move(values)},
                      true}};
  }

  Shape shape() const override { return {names_.size()}; }
  std::size_t pair_features() const override { return 1; }
  std::string feature_name(std::size_t feature) const override {
    return std::string(names_.name(feature));
  }
  std::vector<std::string> summary() const override {
    return {fmt::format("sentences: {} named features of tokens", with_commas(names_.size()))};
  }
  Json to_json() const override {
    Json ranges = Json::array();
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      if (ranges_[i] != 1) ranges.push_back({{"feature", i}, {"range", ranges_[i]}});
    }
    return {{"kind", "sentences"}, {"features", names_.size()}, {"ranges", ranges}};
  }
  std::string vocabulary() const override { return names_.bytes(); }

 private:
  Vocabulary names_;
  std::vector<float> ranges_;
};

void require_features(const NameCounter& counter, const Dataset& data, std::uint64_t min_count) {
  if (counter.size() > 0) return;
  throw Error("{} has no feature that occurs {} or more times; lower --min-count, or add sentences",
              data.source, min_count);
}

SharedEncoder learn_from_template(const TrainingRows& training, const Sentences& sentences,
                                  std::uint32_t min_count) {
  const PreprocessOptions& options = training.options;
  FeatureTemplate patterns(
      options.template_text ? *options.template_text : default_template(sentences.columns),
      sentences.columns, printable(options.template_file.value_or("the template")));
  NameCounter unigrams(min_count);
  NameCounter pairs(min_count);
  const Population* const population = training.data.population.get();
  const std::size_t room = population != nullptr ? population->room : SIZE_MAX;
  const auto count = [&](const Dataset& part, std::span<const RowIndex> rows) {
    TemplateExpander expander(patterns, std::get<Sentences>(part.features));
    for (const RowIndex row : rows) {
      const std::span<const std::uint64_t> keys = expander.keys(row);
      const std::size_t length = keys.size() / patterns.patterns().size();
      for (const std::uint64_t key : keys) unigrams.prefetch(key);
      for (std::size_t p = 0; p < patterns.patterns().size(); ++p) {
        const bool pair = p >= patterns.unigram_patterns();
        for (std::size_t t = pair ? 1 : 0; t < length; ++t) {
          (pair ? pairs : unigrams).add(keys[p * length + t], [&] {
            return expander.name(row, p, t);
          });
        }
      }
      unigrams.shrink_to(room);
      pairs.shrink_to(room / 4);
    }
  };
  if (population != nullptr) {
    population->for_each_part([&](const Dataset& part) { count(part, rows_of_part(part)); });
  } else {
    count(training.data, training.rows);
  }
  require_features(unigrams, training.data, min_count);
  return std::make_shared<TemplateEncoder>(std::move(patterns), sentences.columns,
                                           Vocabulary(unigrams.names() + pairs.names()),
                                           unigrams.size());
}

// One large number among features that are 0 or 1 would set the rate for all.
SharedEncoder learn_from_names(const TrainingRows& training, const Sentences& sentences,
                               std::uint32_t min_count) {
  const Texts& cells = sentences.cells;
  const bool scales = training.options.scale != "none" && !sentences.values.empty();
  std::vector<std::uint32_t> counts(cells.entries());
  std::vector<float> largest(scales ? cells.entries() : 0);
  for (const RowIndex row : training.rows) {
    const std::size_t end = sentences.cell_starts[sentences.starts[row + 1]];
    for (std::size_t cell = sentences.cell_starts[sentences.starts[row]]; cell < end; ++cell) {
      const std::uint32_t code = cells.codes[cell];
      ++counts[code];
      if (scales) largest[code] = std::max(largest[code], std::abs(sentences.values[cell]));
    }
  }
  NameCounter counter(min_count);
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string_view name = cells.entry(code);
    if (counts[code] > 0)
      counter.add(
          NameKey(name).value, [&] { return name; }, counts[code]);
  }
  require_features(counter, training.data, min_count);

  Vocabulary names(counter.names());
  std::vector<float> ranges;
  for (std::size_t code = 0; code < largest.size(); ++code) {
    if (largest[code] <= 1) continue;
    if (const std::uint32_t number = names.table().find(NameKey(cells.entry(code)).value)) {
      ranges.resize(names.size(), 1);
      ranges[number - 1] = std::max(ranges[number - 1], largest[code]);
    }
  }
  return std::make_shared<NamedFeatureEncoder>(std::move(names), std::move(ranges));
}

}  // namespace

SharedEncoder learn_sentence_encoder(const TrainingRows& training, ThreadPool& /*pool*/) {
  const auto& sentences = std::get<Sentences>(training.data.features);
  const bool by_default = sentences.columns > 0 && !training.options.template_text;
  const auto min_count = static_cast<std::uint32_t>(training.options.min_count.value_or(
      by_default ? kMinCountOfDefaultFeatures : kMinCountOfGivenFeatures));
  if (sentences.columns > 0) return learn_from_template(training, sentences, min_count);
  if (training.options.template_text) {
    throw UsageError("a template needs tokens with columns, not with named features");
  }
  return learn_from_names(training, sentences, min_count);
}

SharedEncoder load_sentence_encoder(const Json& json, std::string_view vocabulary) {
  stored::require(!vocabulary.empty(), "vocabulary");
  Vocabulary names{std::string(vocabulary)};
  const std::size_t features = stored::count(json, "features", 1, names.size());
  if (json.contains("template")) {
    const std::size_t columns = stored::count(json, "columns", 1, limits::kColumns);
    FeatureTemplate patterns(json.at("template").get<std::string>(), columns, "its template");
    return std::make_shared<TemplateEncoder>(std::move(patterns), columns, std::move(names),
                                             features);
  }
  std::vector<float> ranges;
  for (const Json& entry : stored::list(json, "ranges")) {
    ranges.resize(names.size(), 1);
    const double range = stored::single(entry, "range");
    stored::require(range >= 1, "range");
    ranges[stored::count(entry, "feature", 0, names.size() - 1)] = static_cast<float>(range);
  }
  return std::make_shared<NamedFeatureEncoder>(std::move(names), std::move(ranges));
}

}  // namespace schuss
