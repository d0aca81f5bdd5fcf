// A detector's arithmetic, against its definitions in double precision.
#include <cmath>
#include <map>
#include <numeric>

#include "schuss/base/random.h"
#include "schuss/detect/detector.h"
#include "support/testing.h"

namespace schuss::detect {
namespace {

std::vector<float> drawn(std::size_t count, std::uint64_t seed, bool positive = false) {
  const Buffer<float> normal = random_floats(count, seed);
  std::vector<float> values(normal.begin(), normal.end());
  for (float& value : values) value = positive ? std::exp(value) : value;
  return values;
}

// 70 numbers, and a category with the values a, b and any other.
struct EncodedFlows {
  static constexpr std::size_t kNumbers = 70;
  static constexpr std::size_t kWidth = 73;
  FlowEncoder encoder = {drawn(kNumbers, 1), drawn(kNumbers, 2, true), {{}}};
  FlowValues values = {29, drawn(29 * kNumbers, 3)};
  Tile tile;

  EncodedFlows() {
    for (const char* value : {"a", "b"}) encoder.vocabularies[0].learn(value);
    for (std::uint32_t row = 0; row < values.rows; ++row) values.codes.push_back(row % 3);
    // Zeros fill some numbers of a whole group of flows, and others only in part.
    for (std::size_t i = 0; i < values.numbers.size(); ++i) {
      if (i % kNumbers < i / kNumbers / 2) values.numbers[i] = 0;
    }
    values.numbers[0] = 1e30F;
    encoder.encode(values, 0, tile);
  }

  std::vector<double> features(std::size_t row) const {
    std::vector<double> x(kWidth);
    for (std::size_t j = 0; j < kNumbers; ++j) {
      const double value = values.numbers[row * kNumbers + j];
      const double damped = std::copysign(std::log1p(std::abs(value)), value);
      x[j] = std::clamp((damped - encoder.centres[j]) * encoder.scales[j], -16.0, 16.0);
    }
    x[kNumbers + values.codes[row]] = 1;
    return x;
  }

  static std::size_t field_of(std::size_t feature) { return std::min(feature, kNumbers); }
};

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(DetectorModels);

TEST_P(DetectorModels, CostIsTheDistanceFromTheNearestCluster) {
  constexpr std::size_t kWidth = EncodedFlows::kWidth;
  const EncodedFlows flows;
  using Sizes = std::array<std::size_t, 3>;
  for (const auto& [count, one_sided, ignored] :
       {Sizes{1, 0, 0}, Sizes{5, 70, 0}, Sizes{37, 0, 0}, Sizes{70, 0, 12}, Sizes{70, 7, 0}}) {
    const Mixture mixture = {.components = count,
                             .means = drawn(count * kWidth, 5),
                             .variances = drawn(count * kWidth, 6, true),
                             .isolations = drawn(count, 7, true),
                             .one_sided = one_sided,
                             .ignored = ignored};
    std::vector<MixtureCosts::Match> matches(flows.tile.rows);
    MixtureCosts costs(mixture, flows.encoder);
    costs.match(flows.tile, matches.data());
    for (std::uint32_t row = 0; row < matches.size(); ++row) {
      const std::vector<double> x = flows.features(row);
      std::vector<double> distances(mixture.isolations.begin(), mixture.isolations.end());
      std::vector<double> parts(EncodedFlows::kNumbers + 1);
      for (std::size_t i = 0; i < count * kWidth; ++i) {
        const std::size_t j = i % kWidth;
        const bool is_one_sided =
            j < EncodedFlows::kNumbers && j + one_sided >= EncodedFlows::kNumbers;
        if (is_one_sided && x[j] < mixture.means[i]) continue;
        if (j < EncodedFlows::kNumbers && j + ignored >= EncodedFlows::kNumbers) continue;
        const double part = std::pow(x[j] - mixture.means[i], 2) / mixture.variances[i];
        distances[i / kWidth] += part;
        if (i / kWidth == matches[row].place) parts[EncodedFlows::field_of(j)] += part;
      }
      EXPECT_EQ(matches[row].place, std::ranges::min_element(distances) - distances.begin());
      EXPECT_NEAR(matches[row].value / std::ranges::min(distances), 1, 1e-4);
      std::vector<float> blame(parts.size());
      costs.blame(flows.tile, std::array{Suspect{row, matches[row].place}}, blame.data());
      for (std::size_t i = 0; i < parts.size(); ++i) EXPECT_NEAR(blame[i], parts[i], 1e-2);
    }
  }
}

TEST_P(DetectorModels, SurpriseIsStraightBetweenKnotsAndThenALogarithm) {
  const SurpriseScale scale = {{1, 3, 7}, {0, 1, 2}, 5};
  const std::array<float, 6> costs = {-4, 1, 2, 6, 7, 17};
  const std::array<double, 6> expected = {0, 0, 0.5, 1.75, 2, 2 + std::log(3)};
  std::array<float, 6> found;
  scale.apply(costs, found.data());
  for (std::size_t i = 0; i < costs.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-6);
}

TEST_P(DetectorModels, EveryByteOfACategoryCounts) {
  std::vector<std::string> texts;
  for (std::size_t size = 0; size <= 20; ++size) {
    texts.emplace_back(size, 'a');
    for (std::size_t i = 0; i < size; ++i) texts.emplace_back(size, 'a')[i] = 'b';
  }
  std::vector<Vocabulary> vocabularies(2);
  FlowBlock block = {.number_count = 1, .text_count = kRoles + 2};
  for (std::size_t i = 0; i < texts.size(); ++i) {
    vocabularies[0].learn(texts[i]);
    vocabularies[1].learn(texts[texts.size() - 1 - i]);
    block.lines.push_back(i);
    block.numbers.push_back(std::array{std::nan(""), 1e300, -2.5}[i % 3]);
    block.texts.insert(block.texts.end(), block.text_count, texts[i]);
  }
  BlockCoder coder(vocabularies);
  const FlowValues& values = coder.values_of(block);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(values.codes[2 * i], i + 1);
    EXPECT_EQ(values.codes[2 * i + 1], texts.size() - i);
    EXPECT_EQ(values.numbers[i], (std::array{-1.0F, 1e30F, -2.5F}[i % 3]));
  }
}

TEST_P(DetectorModels, BlameAddsUpToTheShallowNetworksMargin) {
  constexpr std::size_t kWidth = EncodedFlows::kWidth;
  constexpr std::size_t kUnits = 77;
  const EncodedFlows flows;
  const ShallowNetwork net = {drawn(kUnits * kWidth, 7), drawn(kUnits, 8), drawn(3 * kUnits, 9),
                              drawn(3, 10)};
  const auto scores_of = [&](const auto& x) {
    std::vector<double> scores(net.output_biases.begin(), net.output_biases.end());
    for (std::size_t unit = 0; unit < kUnits; ++unit) {
      const double sum = std::inner_product(x.begin(), x.end(), &net.hidden_weights[unit * kWidth],
                                            double{net.hidden_biases[unit]});
      for (std::size_t k = 0; k < 3; ++k) {
        scores[k] += std::max(sum, 0.0) * net.output_weights[k * kUnits + unit];
      }
    }
    return scores;
  };
  const std::vector<float> reference = drawn(kWidth, 11);
  const std::vector<double> usual = scores_of(reference);
  const std::unique_ptr<ClassMargins> pass = net.margins(flows.encoder, reference);
  std::vector<float> margins(2 * Tile::kRows);
  pass->find(flows.tile, margins.data());
  for (std::uint32_t row = 0; row < flows.tile.rows; ++row) {
    const std::vector<double> scores = scores_of(flows.features(row));
    const std::uint32_t kind = 1 + row % 2;
    EXPECT_NEAR(margins[(kind - 1) * Tile::kRows + row], scores[kind] - scores[0], 1e-2);
    std::array<float, EncodedFlows::kNumbers + 1> blame;
    pass->blame(flows.tile, std::array{Suspect{row, 0, kind}}, blame.data());
    EXPECT_NEAR(std::reduce(blame.begin(), blame.end()),
                scores[kind] - scores[0] - (usual[kind] - usual[0]), 1e-2);
  }
}

// Attack k differs from benign flows in number k alone.
TEST_P(DetectorModels, BlameAddsUpToTheEnsemblesMarginAndNamesTheCause) {
  constexpr std::size_t kNumbers = 4;
  constexpr std::size_t kFlows = 300;
  FlowEncoder encoder = {std::vector(kNumbers, 0.0F), std::vector(kNumbers, 1.0F), {{}}};
  for (const char* value : {"a", "b"}) encoder.vocabularies[0].learn(value);
  ThreadPool pool(2);
  const std::function<bool()> never = [] { return false; };
  for (const std::uint32_t count : {2, 3}) {
    std::vector<FlowValues> flows(count);
    std::vector<const FlowValues*> classes(count);
    for (std::size_t k = 0; k < count; ++k) {
      flows[k] = {kFlows, drawn(kFlows * kNumbers, 20 + k)};
      for (std::uint32_t row = 0; row < kFlows; ++row) {
        flows[k].codes.push_back(row % 3);
        if (k > 0) flows[k].numbers[row * kNumbers + k] += 30;
      }
      classes[k] = &flows[k];
    }
    const Classifier classifier = Classifier::fit(classes, encoder, {1, pool, never});

    Tile tile;
    encoder.encode(flows[0], 0, tile);
    std::vector<float> reference(encoder.width());
    tile.write_features(1, reference);
    const std::unique_ptr<ClassMargins> pass = classifier.margins(encoder, reference);
    std::vector<float> usual((count - 1) * Tile::kRows);
    pass->find(tile, usual.data());
    for (std::uint32_t kind = 1; kind < count; ++kind) {
      encoder.encode(flows[kind], 0, tile);
      std::vector<float> margins(usual.size());
      pass->find(tile, margins.data());
      const std::size_t first = (kind - 1) * Tile::kRows;
      for (std::uint32_t row = 0; row < tile.rows; ++row) {
        std::array<float, kNumbers + 1> blame;
        pass->blame(tile, std::array{Suspect{row, 0, kind}}, blame.data());
        EXPECT_NEAR(std::reduce(blame.begin(), blame.end()),
                    margins[first + row] - usual[first + 1], 1e-2);
        EXPECT_EQ(std::ranges::max_element(blame) - blame.begin(), kind);
      }
    }
  }
}

TEST(DetectorThreshold, FreshScoresExceedItAsOftenAsTheBudgetSays) {
  Random random(1, Purpose::kSampling);
  for (const double rate : {0.05, 0.001}) {
    double chance = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<float> scores(99);
      for (float& score : scores) score = static_cast<float>(-std::log1p(-random.uniform()));
      chance += std::exp(-Threshold::for_budget(scores, rate).score) / 2000;
    }
    EXPECT_NEAR(chance / rate, 1, 0.1);
  }
}

TEST(HostCounts, AreTheWeightedCountsOfEarlierFlows) {
  Random random(2, Purpose::kSampling);
  std::vector<FlowKeys> flows;
  for (int i = 0; i < 400; ++i) {  // A third of them come late.
    // No two pairs of these names share a place in the table, which would make a count too high.
    const auto name = [&](std::uint32_t count) {
      return std::to_string(100 + random.below(count));
    };
    flows.push_back(FlowKeys::of(1.7e9 + i / 2.0 - (i % 3 == 0 ? random.below(90) : 0), name(3),
                                 name(30), name(50)));
  }
  std::vector<double> counts(7 * flows.size());
  HostCounts().add(flows, counts.data(), 7);
  for (std::size_t i = 0; i < flows.size(); i += 7) {
    std::array<std::map<std::uint64_t, double>, 7> weights;
    std::vector<FlowKeys> so_far(flows.begin(), flows.begin() + static_cast<std::ptrdiff_t>(i) + 1);
    std::ranges::sort(so_far, {}, &FlowKeys::time);
    double at_source = 0;
    double at_destination = 0;
    for (const FlowKeys& flow : so_far) {
      if (flow.source == flows[i].source) at_source = flow.time;
      if (flow.destination == flows[i].destination) at_destination = flow.time;
    }
    for (std::size_t j = 0; j <= i; ++j) {
      const FlowKeys& flow = so_far[j];
      if (flow.source == flows[i].source) {
        weights[0][j] = std::exp((flow.time - at_source) / 5);
        weights[1][j] = weights[2][flow.destination] = weights[3][flow.source_and_port] =
            std::exp((flow.time - at_source) / 60);
      }
      if (flow.destination == flows[i].destination) {
        weights[4][j] = std::exp((flow.time - at_destination) / 5);
        weights[5][j] = weights[6][flow.source] = std::exp((flow.time - at_destination) / 60);
      }
    }
    for (std::size_t k = 0; k < 7; ++k) {
      double sum = 0;
      for (const auto& [key, weight] : weights[k]) sum += weight;
      EXPECT_NEAR(counts[7 * i + k], sum, 0.01) << kHostCountNames[k] << " of flow " << i;
    }
  }
}

TEST(HostCounts, KeepAScannerThroughAFloodAndAWrongClock) {
  std::vector<FlowKeys> flows = {FlowKeys::of(4e9, "scanner", "a", "1")};
  for (int i = 0; i < 300'000; ++i) {
    const bool scans = i < 1000 || i == 299'999;
    flows.push_back(FlowKeys::of(1.7e9, scans ? "scanner" : std::to_string(i), "a", "1"));
  }
  flows.push_back(FlowKeys::of(1.7e9 + 3600, "scanner", "a", "1"));
  std::vector<double> counts(7 * flows.size());
  HostCounts().add(flows, counts.data(), 7);
  EXPECT_NEAR(counts[7 * (flows.size() - 2) + 1], 1000, 20);
  EXPECT_EQ(counts[7 * (flows.size() - 1) + 1], 1);
}

}  // namespace
}  // namespace schuss::detect
