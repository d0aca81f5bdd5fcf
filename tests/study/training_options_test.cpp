// The options of training that exist to be studied: sampling, decay, fewer rows and bad data.
#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>
#include <thread>

#include "schuss/train/optimizers.h"
#include "study/problems.h"
#include "support/least_squares.h"

namespace schuss {
namespace {

std::vector<RowIndex> rows_drawn(const TrainerOptions& options, const Observers& observers = {}) {
  LeastSquares objective(40, 2);
  Buffer<float> weights(objective.layout().size());
  ThreadPool pool(1);
  minimize(objective, weights, all_rows(40), options, pool, observers);
  return objective.seen;
}

std::vector<float> weights_of(const TrainResult& result) {
  return {result.trained.weights.begin(), result.trained.weights.end()};
}

// Stalls once, in the third epoch, so that the trainer next asks whether to go on.
struct Stall : WeightWatcher {
  bool is_due(const Progress& progress) override {
    if (progress.samples_seen < 330 || std::exchange(done, true)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(55));
    return false;
  }
  void look(const Progress& /*progress*/, std::span<const float> /*weights*/) override {}
  bool done = false;
};

}  // namespace

TEST(Sampling, FreshBatchesAreIndependentAndHaveNoRowTwice) {
  const auto seen = rows_drawn({.lr = 0.01, .batch_size = 10, .epochs = 200, .sampling = "fresh"});
  double distinct = 0;
  for (auto batch = seen.begin(); batch != seen.end(); batch += 10) {
    EXPECT_EQ(std::set(batch, batch + 10).size(), 10U);
    if ((batch - seen.begin()) % 40 == 0) distinct += std::set(batch, batch + 40).size() / 200.0;
  }
  EXPECT_NEAR(distinct, 40 * (1 - std::pow(0.75, 4)), 0.5);
}

TEST(Sampling, ImportanceFavoursHighLossesWithoutBias) {
  std::vector<float> losses(40);
  std::iota(losses.begin(), losses.end(), 0.0F);
  std::vector<float> factors;
  const auto keep = [&](std::span<const float> given) {
    if (!given.empty()) factors.assign(given.begin(), given.end());
  };
  const auto seen = rows_drawn({.lr = 0.01, .epochs = 1000, .sampling = "importance"},
                               {.importance = {[&](auto /*weights*/) { return losses; }, keep}});
  for (const RowIndex row : all_rows(40)) {
    EXPECT_NEAR(std::count(seen.begin(), seen.end(), row) * factors[row] / 1000, 1, 0.1) << row;
  }
  EXPECT_GT(std::count(seen.begin(), seen.end(), 39), 2 * std::count(seen.begin(), seen.end(), 0));
}

TEST(Sampling, ImportanceReachesTheOptimumUnderLopsidedErrors) {
  TrainingData data = noisy_sums(300, 2, 0);
  Buffer<double> labels(std::span<const double>(data.train.labels->values));
  for (std::size_t row = 0; row < labels.size(); row += 10) labels[row] += 10;
  data.train.labels->values = std::move(labels);
  ThreadPool pool(1);
  const auto loss = [&](OptionValues values) {
    values["model"] = "least-squares";
    return train(data, options_from(values), pool).train->loss;
  };
  EXPECT_NEAR(loss({{"sampling", "importance"}}),
              loss({{"optimizer", "second-order"}, {"batch-size", "full"}}), 0.01);
}

TEST(Sampling, ResumesExactlyWithinAnEpoch) {
  const TrainingData data = noisy_sums(200, 3, 1);
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint";
  ThreadPool pool(1);
  for (const char* model : {"huber", "dense(4) relu dense(1)"}) {
    for (const char* sampling : {"fresh", "importance"}) {
      const TrainOptions options = options_from({{"model", model},
                                                 {"sampling", sampling},
                                                 {"epochs", "4"},
                                                 {"decay-power", "0.6"},
                                                 {"train-rows", "150"},
                                                 {"corrupt-labels", "0.1"},
                                                 {"outliers", "0.02"}});
      Stall stall;
      const TrainResult first = train(
          data, options, pool, {.checkpoint = path, .watcher = &stall, .on_progress = [&](auto&) {
                                  return !stall.done;
                                }});
      ASSERT_EQ(first.summary.stop_reason, StopReason::kInterrupted);
      ASSERT_NE(first.summary.progress.samples_seen % 150, 0U);
      EXPECT_EQ(weights_of(train(data, {}, pool, {.resume = path})),
                weights_of(train(data, options, pool)))
          << model << " " << sampling;
    }
  }
}

TEST(DecayPower, IsTheExponentOfTheGain) {
  const Plan plan(with_optimizer_defaults({.lr = 0.5, .decay_power = 2}), 20'000);
  EXPECT_DOUBLE_EQ(plan.schedule.rate_at(60'000), 0.5 / 16);
  EXPECT_THAT(error_from([] { with_optimizer_defaults({.schedule = "cosine", .decay_power = 2}); }),
              HasSubstr("no --decay-power"));
}

TEST(TrainRows, AreNestedAndLeaveValidationAlone) {
  const TrainingData data = noisy_sums(100, 2, 0);
  ThreadPool pool(1);
  const auto prepare = [&](const char* rows) {
    return prepare_data(data, options_from({{"train-rows", rows}, {"validation", "0.2"}}), pool);
  };
  EXPECT_EQ(prepare("10").rows.size(), 10U);
  EXPECT_EQ(prepare("all").rows.size(), 80U);
  EXPECT_THAT(prepare("10").rows, testing::IsSubsetOf(prepare("30").rows));
  EXPECT_EQ(prepare("10").held_rows, prepare("all").held_rows);
}

TEST(Spoil, ChangesExactlyTheShareAskedAndOnlyTrainingRows) {
  Buffer<std::int32_t> classes(300);
  for (int row = 0; row < 300; ++row) classes[row] = row % 3;
  const Examples classified = {.features = DenseMatrix{300, 1, random_floats(300, 1)},
                               .classes = std::move(classes)};
  const Examples numeric = {.features = classified.features, .targets = random_floats(300, 2)};
  const auto changed = [](const auto& before, const auto& after) {
    std::vector<RowIndex> rows = all_rows(300);
    std::erase_if(rows, [&](RowIndex row) { return before[row] == after[row]; });
    return rows;
  };
  const auto is_share = [](std::size_t count) {
    return AllOf(testing::SizeIs(count), testing::Each(testing::Lt(200U)));
  };
  const SpoilOptions options = {.corrupt_labels = 0.25, .outliers = 0.1};
  const Examples spoiled = spoil(classified, all_rows(200), 3, options, 1);
  EXPECT_THAT(changed(classified.classes, spoiled.classes), is_share(50));
  EXPECT_THAT(changed(numeric.targets, spoil(numeric, all_rows(200), 0, options, 1).targets),
              is_share(50));
  const auto& before = std::get<DenseMatrix>(classified.features).values;
  const auto& after = std::get<DenseMatrix>(spoiled.features).values;
  EXPECT_THAT(changed(before, after), is_share(20));
  for (const RowIndex row : changed(before, after)) EXPECT_EQ(after[row], 100 * before[row]);
}

}  // namespace schuss
