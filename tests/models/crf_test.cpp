#include <cmath>
#include <map>
#include <utility>

#include "schuss/base/array_of.h"
#include "schuss/io/text/conll.h"
#include "schuss/metrics/chunks.h"
#include "schuss/models/crf/lattice.h"
#include "schuss/models/crf/log_sums.h"
#include "schuss/models/crf/objective.h"
#include "schuss/optim/gradient_check.h"
#include "schuss/preprocess/preprocessor.h"
#include "schuss/preprocess/text/feature_template.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss::crf {
namespace {

using kernels::Chain;

// What is known of all the paths through a chain.
struct Sums {
  std::optional<double> log_z;
  std::vector<float> marginals;
  std::vector<float> pairs;
};

struct RandomChain {
  RandomChain(std::size_t length, std::size_t tags, bool shared, float spread)
      : chain{.length = length, .tags = tags, .shared = shared},
        scores(random_floats(length * chain.stride(), length + tags)),
        transitions(random_floats(chain.matrices() * tags * tags + 1, 7 * length + tags)),
        scratch(chain.scratch_floats()) {
    for (float& x : scores) x *= spread;
    for (float& x : transitions) x *= spread;
    std::ranges::fill(scratch, NAN);
    chain.scores = scores.data();
    chain.transitions = transitions.data();
  }

  Sums blank() const {
    return {0, std::vector<float>(scores.size()), std::vector<float>(transitions.size())};
  }

  double score(std::span<const std::int32_t> path) const {
    double total = 0;
    for (std::size_t t = 0; t < path.size(); ++t) {
      total += scores[t * chain.stride() + path[t]];
      if (t > 0) total += transitions[chain.transition(t, path[t - 1], path[t])];
    }
    return total;
  }

  template <class Use>
  void for_each_path(const Use& use) const {
    std::vector<std::int32_t> path(chain.length);
    for (std::size_t t = 0; t < path.size();) {
      use(path, score(path));
      for (t = 0; t < path.size() && std::cmp_equal(++path[t], chain.tags); ++t) path[t] = 0;
    }
  }

  std::vector<std::int32_t> enumerated_best() const {
    std::pair<double, std::vector<std::int32_t>> best = {-HUGE_VAL, {}};
    for_each_path([&](const auto& path, double total) {
      if (total > best.first) best = {total, path};
    });
    return best.second;
  }

  Sums enumerated() const {
    const double most = score(enumerated_best());
    double z = 0;
    std::vector<double> tags(scores.size());
    std::vector<double> pairs(transitions.size());
    for_each_path([&](const auto& path, double total) {
      const double mass = std::exp(total - most);
      z += mass;
      for (std::size_t t = 0; t < path.size(); ++t) {
        tags[t * chain.stride() + path[t]] += mass;
        if (t > 0) pairs[chain.transition(t, path[t - 1], path[t])] += mass;
      }
    });
    Sums sums = {most + std::log(z)};
    for (const double mass : tags) sums.marginals.push_back(mass / z);
    for (const double mass : pairs) sums.pairs.push_back(mass / z);
    return sums;
  }

  Sums fast() {
    Sums sums = blank();
    sums.log_z =
        kernels::forward_backward(chain, sums.marginals.data(), sums.pairs.data(), scratch.data());
    return sums;
  }

  Sums in_logs() const {
    Sums sums = blank();
    std::vector<double> alpha;
    sums.log_z = forward_backward_in_logs(chain, sums.marginals.data(), sums.pairs.data(), alpha);
    return sums;
  }

  std::vector<std::int32_t> viterbi() {
    std::vector<std::int32_t> path(chain.length);
    kernels::best_path(chain, path.data(), scratch.data());
    return path;
  }

  Chain chain;
  Buffer<float> scores;
  Buffer<float> transitions;
  Buffer<float> scratch;
};

void expect_same_sums(const Sums& found, const Sums& truth) {
  ASSERT_TRUE(found.log_z);
  EXPECT_NEAR(*found.log_z, *truth.log_z, 1e-5 + 1e-6 * std::abs(*truth.log_z));
  for (std::size_t i = 0; i < truth.marginals.size(); ++i) {
    ASSERT_NEAR(found.marginals[i], truth.marginals[i], 1e-4) << i;
  }
  for (std::size_t i = 0; i < truth.pairs.size(); ++i) {
    ASSERT_NEAR(found.pairs[i], truth.pairs[i], 1e-4 * (1 + truth.pairs[i])) << i;
  }
}

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Chains);

TEST_P(Chains, AgreeWithEnumeration) {
  constexpr std::pair<int, int> kShapes[] = {{1, 2},  {1, 22}, {2, 70}, {2, 49}, {3, 16},
                                             {3, 22}, {2, 33}, {5, 5},  {9, 2},  {4, 9}};
  for (const auto& [length, tags] : kShapes) {
    for (const bool shared : {true, false}) {
      SCOPED_TRACE(fmt::format("{} tokens, {} tags, shared {}", length, tags, shared));
      RandomChain random(length, tags, shared, 2);
      const Sums truth = random.enumerated();
      expect_same_sums(random.fast(), truth);
      expect_same_sums(random.in_logs(), truth);
      EXPECT_EQ(random.viterbi(), random.enumerated_best());
    }
  }
}

TEST_P(Chains, AreRightOrDeclineWhenScoresLieFarApart) {
  int declined = 0;
  for (int spread = 5; spread < 125; ++spread) {
    RandomChain random(3 + spread % 4, 2 + spread % 3, spread % 5 > 1, spread);
    const Sums truth = random.enumerated();
    expect_same_sums(random.in_logs(), truth);
    const Sums fast = random.fast();
    fast.log_z ? expect_same_sums(fast, truth) : (void)++declined;
  }
  EXPECT_THAT(declined, AllOf(testing::Gt(10), testing::Lt(115)));
}

TEST_P(Chains, KeepTheirPrecisionOverTenThousandTokens) {
  RandomChain random(10'000, 5, true, 3);
  expect_same_sums(random.fast(), random.in_logs());
  std::vector<std::int32_t> path = random.viterbi();
  const double best = random.score(path);
  for (std::size_t t = 0; t < path.size(); t += 97) {
    const std::int32_t kept = std::exchange(path[t], (path[t] + 1) % 5);
    EXPECT_LT(random.score(path), best);
    path[t] = kept;
  }
}

Dataset parsed(std::string_view text) {
  const ConllDialect dialect = ConllDialect::of("text", text, {}, nullptr);
  ConllRows rows;
  rows.parse(text, dialect);
  return std::move(rows).finish(dialect.layout);
}

TEST(Crf, GradientAgreesWithDifferences) {
  Dataset data = parsed("a X\nb Y\na Z\nc X\n\nb Z\n\nc Y\nc Y\na X\n");
  data.weights = array_of(std::vector<float>{1, 2, 0.5});
  const std::vector<RowIndex> rows = all_rows(3);
  ThreadPool pool(1);
  for (const char* pairs : {"", "B", "B1:%x[0,0]", "B\nB1:%x[-1,0]\nB2:%x[0,0]"}) {
    PreprocessOptions options = {.min_count = 1};
    options.template_text = fmt::format("U0:%x[0,0]\nU1:%x[1,0]\nU1:%x[-1,0]\n{}", pairs);
    const Preprocessor learnt = Preprocessor::learn(data, rows, {}, options, pool);
    std::vector<std::string> notices;
    const Examples examples = learnt.apply(data, pool, notices);
    const Layout layout = make_layout(learnt.input_shape().size(), learnt.pair_features(), 3);
    for (const float spread : {1.0F, 40.0F}) {
      Buffer<float> weights = random_floats(layout.size(), 1);
      for (float& weight : weights) weight *= spread;
      const GradientCheck check =
          check_gradient(*make_objective(layout, examples), weights, {rows});
      EXPECT_LT(check.error, 0.01) << pairs << ": " << check.worst;
    }
  }
}

// With the wider spread, the sums over paths are made in logarithms.
TEST(Crf, ChanceOfEveryChunkAgreesWithEnumeration) {
  const std::vector<std::string> tags = {"O", "B-X", "I-X", "E-X", "S-X", "I-Y"};
  const ChunkScheme scheme(tags);
  const Dataset data = parsed("a O\nb I-Y\na O\nc O\nd O\n\nb O\n");
  const std::vector<RowIndex> rows = all_rows(2);
  ThreadPool pool(1);
  const auto check = [&](std::size_t /*row*/, Lattice& lattice) {
    const double log_z = lattice.sum_paths();
    std::map<TagChunk, double> chances;
    std::vector<TagChunk> chunks;
    std::vector<std::int32_t> path(lattice.length());
    for (std::size_t t = 0; t < path.size();) {
      scheme.find_chunks(path, chunks);
      for (const TagChunk& chunk : chunks) chances[chunk] += std::exp(lattice.score(path) - log_z);
      for (t = 0; t < path.size() && ++path[t] == std::ssize(tags); ++t) path[t] = 0;
    }
    EXPECT_EQ(chances.size(), path.size() * (path.size() + 1));
    for (const auto& entry : chances) {
      const TagChunk& chunk = entry.first;
      const auto fits = std::bind_front(&ChunkScheme::fits, &scheme, chunk);
      EXPECT_NEAR(lattice.probability(chunk.first, chunk.last + 1, fits), entry.second, 1e-4);
    }
  };
  for (const char* pairs : {"", "B", "B\nB1:%x[0,0]"}) {
    PreprocessOptions options = {.min_count = 1};
    options.template_text = fmt::format("U0:%x[0,0]\n{}", pairs);
    const Preprocessor learnt = Preprocessor::learn(data, rows, {}, options, pool);
    std::vector<std::string> notices;
    const Examples examples = learnt.apply(data, pool, notices);
    const Layout layout =
        make_layout(learnt.input_shape().size(), learnt.pair_features(), tags.size());
    for (const float spread : {1.0F, 5.0F, 30.0F, 100.0F}) {
      Buffer<float> weights = random_floats(layout.size(), 1);
      for (float& weight : weights) weight *= spread;
      for_each_lattice(layout, weights, std::get<Sequences>(examples.features), rows, pool, check);
    }
  }
}

TEST(FeatureTemplates, NameFeaturesAsCrfPlusPlusDoes) {
  const Dataset data = parsed("Éa-12 N X\nMcCoy V Y\n");
  const FeatureTemplate patterns(
      "# note\r\nB9:%x[0,1]\nU1:%x[-2,0]/%x[ 1, 1 ]!\n\n U2:%lower[0,0]|%shape[0,0]\n"
      "U3:%prefix2[0,0]|%suffix4[0,0]|%suffix9[+0,1]\nB\n"
      "U4:%lowerprefix2[0,0]|%lowersuffix3[0,0]|%length[0,0]",
      2, "t");
  TemplateExpander expander(patterns, std::get<Sentences>(data.features));
  std::vector<std::string> names;
  for (const std::uint64_t key : expander.keys(0)) {
    names.push_back(expander.name(0, names.size() / 2, names.size() % 2));
    EXPECT_EQ(key, NameKey(names.back()).value);
  }
  EXPECT_THAT(names, ElementsAre("U1:_B-2/V!", "U1:_B-1/_B+1!", "U2:éa-12|Aa-0", "U2:mccoy|AaAa",
                                 "U3:Éa|a-12|N", "U3:Mc|cCoy|V", "U4:éa|-12|5", "U4:mc|coy|5",
                                 "B9:N", "B9:V"));
  EXPECT_TRUE(patterns.shared_pair());
}

TEST(FeatureTemplates, RefuseABadLineByItsNumber) {
  for (const char* line : {"X1:%x[0,0]", "U:%x[0,2]", "U:%x[0]", "U:%x[0,0", "U:%y[0,0]", "U:%",
                           "U:%x[0.5,0]", "U:%x[0,-1]", "U:%x[65,0]", "U:%suffix0[0,0]", "U\xff"}) {
    EXPECT_THAT(error_from([&] { FeatureTemplate(fmt::format("U\r\n\r\n{}\n", line), 2, "t"); }),
                HasSubstr("t, line 3: "))
        << line;
  }
  EXPECT_THAT(error_from([] { FeatureTemplate("B\n", 1, "t"); }), HasSubstr("no U pattern"));
}

TEST(Conll, BlocksEndWhereSentencesDo) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::string whole = fmt::format("a X{0}b Y{0} \t{0}", end);
    const std::string text = fmt::format("{0}c X{1}d Y {1}e", whole, end);
    for (std::size_t size = 0; size <= text.size(); ++size) {
      const bool ended = size >= whole.size() + (end == "\r" ? 1 : 0);
      EXPECT_EQ(whole_sentences(text.substr(0, size)), ended ? whole.size() : 0) << size;
    }
  }
}

}  // namespace
}  // namespace schuss::crf
