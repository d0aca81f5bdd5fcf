#include <algorithm>
#include <cmath>
#include <set>

#include "schuss/optim/gradient_check.h"
#include "schuss/train/checkpoint.h"
#include "support/linear_problems.h"

namespace schuss {
namespace {

// Unit normal noise around `count` corners that are 20 apart, all moved by `offset`.
Examples blobs(std::size_t rows, std::size_t count, float offset = 0) {
  Buffer<float> values = random_floats(rows * count, 3);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += offset + (i % count == i / count % count ? 20 : 0);
  return {DenseMatrix{rows, count, std::move(values)}};
}

std::vector<std::size_t> clusters_of(Fit& fit) {
  const std::vector<float> scores = fit.scores();
  const std::size_t count = fit.model->outputs();
  std::vector<std::size_t> clusters;
  for (const float* own = scores.data(); own < scores.data() + scores.size(); own += count) {
    clusters.push_back(std::max_element(own, own + count) - own);
  }
  return clusters;
}

}  // namespace

TEST(KMeans, ScoresAreDistancesAndTheGradientMatchesDifferences) {
  const Examples dense = made_up_examples(40, 70, 0);
  const auto& values = std::get<DenseMatrix>(dense.features).values;
  for (const Examples& examples : {dense, stored_sparsely(dense)}) {
    Fit fit("kmeans(19)", examples, 0);
    const Buffer<float> centres = random_floats(fit.weights.size(), 4);
    fit.weights.assign(centres.begin(), centres.end());
    const std::vector<float> scores = fit.scores();
    for (std::size_t i = 0; i < scores.size(); ++i) {
      double distance = 0;
      for (std::size_t j = 0; j < 70; ++j)
        distance += std::pow(values[i / 19 * 70 + j] - centres[i % 19 * 70 + j], 2);
      ASSERT_NEAR(-scores[i], distance, 1e-3);
    }
    EXPECT_LT(
        check_gradient(*fit.model->objective(fit.examples, fit.pool), centres, {fit.rows}).error,
        1e-2);
  }
}

TEST(KMeans, NewtonsStepIsLloyds) {
  Fit fit("kmeans(5)", made_up_examples(100, 4, 0, 1), 0);
  const std::vector<std::size_t> clusters = clusters_of(fit.train({.lr = 1, .epochs = 0}));
  std::vector<float> means(fit.weights.size());
  for (std::size_t i = 0; i < 400; ++i) {
    means[clusters[i / 4] * 4 + i % 4] += std::get<DenseMatrix>(fit.examples.features).values[i] /
                                          std::ranges::count(clusters, clusters[i / 4]);
  }
  fit.train({.optimizer = "second-order", .batch_size = kFullBatch, .epochs = 1});
  EXPECT_LT(weight_change(fit.weights, means), 1e-5);
}

TEST(KMeans, FindsBlobsAtAnySizeStorageAndDistanceFromZero) {
  for (const Examples& examples : {blobs(300, 6), blobs(6000, 6), stored_sparsely(blobs(6000, 6)),
                                   blobs(6000, 6, 1e5), stored_sparsely(blobs(6000, 6, 1e5))}) {
    EXPECT_NEAR(2 * Fit("kmeans(6)", examples, 0).train_as_recommended().objective_value(), 6, 0.4);
  }
}

TEST(KMeans, UsesEveryClusterIfThereAreEnoughDistinctPoints) {
  constexpr std::size_t kRows = 60'000;  // Seeding's sample will miss some of the rare points.
  Buffer<float> values(kRows);
  for (std::size_t i = 1; i < 12; ++i) values[i * 4001] = static_cast<float>(i);
  const Examples examples = {DenseMatrix{kRows, 1, std::move(values)}};
  for (const std::size_t count : {12, 15}) {
    Fit fit(fmt::format("kmeans({})", count), examples, 0);
    const std::vector<std::size_t> clusters = clusters_of(fit.train_as_recommended({.epochs = 1}));
    EXPECT_EQ(std::set(clusters.begin(), clusters.end()).size(), 12U);
  }
  EXPECT_THAT(error_from([] { Fit("kmeans(9)", blobs(8, 2), 0).train({}); }),
              HasSubstr("--clusters"));
}

TEST(KMeans, GivesTheSameBytesOnAnyThreadsAndAfterAResume) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint";
  const Examples examples = made_up_examples(2000, 70, 0);
  TrainerOptions options = {.optimizer = "second-order", .lr = 600, .batch_size = 600, .epochs = 1};
  Fit("kmeans(20)", examples, 0).train(options, {}, {.path = path});
  const Safetensors checkpoint = open_checkpoint(path);
  options.epochs = 3;
  EXPECT_EQ(
      Fit("kmeans(20)", examples, 0, 3).train(options, {}, {.resume_from = &checkpoint}).weights,
      Fit("kmeans(20)", examples, 0, 1).train(options).weights);
}

TEST(KMeans, FollowsRowWeights) {
  Examples examples = {DenseMatrix{3, 1, Buffer<float>(std::array{0.0F, 4.0F, 100.0F})}};
  examples.weights = Buffer<float>(std::array{1.0F, 3.0F, 0.0F});
  EXPECT_NEAR(Fit("kmeans(1)", examples, 0).train_as_recommended().weights[0], 3, 1e-5);
}

}  // namespace schuss
