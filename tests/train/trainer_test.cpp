#include "schuss/train/trainer.h"

#include <cmath>

#include "schuss/optim/gradient_check.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/optimizers.h"
#include "support/least_squares.h"

namespace schuss {
namespace {

struct Descent {
  static constexpr std::size_t kRows = 50;
  LeastSquares objective{kRows, 3};
  Buffer<float> weights{objective.layout().size()};

  TrainerSummary run(const TrainerOptions& options, const Observers& observers = {},
                     const Checkpoints& checkpoints = {}) {
    ThreadPool pool(1);
    return minimize(objective, weights, all_rows(kRows), options, pool, observers, checkpoints);
  }
  std::vector<float> result() const { return {weights.begin(), weights.begin() + 3}; }
};

auto is_the_solution(float tolerance) {
  return testing::Pointwise(testing::FloatNear(tolerance), std::vector<float>{1, 2, 3});
}

}  // namespace

TEST(Trainer, SolvesLeastSquaresAtAnyBatchSize) {
  for (const std::uint64_t batch_size : {std::uint64_t{1}, std::uint64_t{7}, kFullBatch}) {
    Descent descent;
    const auto summary = descent.run({.lr = 0.1, .batch_size = batch_size, .epochs = 200});
    EXPECT_THAT(descent.result(), is_the_solution(1e-3));
    EXPECT_EQ(summary.stop_reason, StopReason::kEpochs);
    EXPECT_EQ(summary.progress.samples_seen, 200 * 50U);
    EXPECT_EQ(summary.progress.updates, 200U * (batch_size == 1 ? 50 : batch_size == 7 ? 8 : 1));
  }
}

TEST(Trainer, ShufflesAfreshEachEpoch) {
  Descent descent;
  descent.run({.lr = 0.01, .batch_size = 7, .epochs = 2});
  const std::vector first(descent.objective.seen.begin(), descent.objective.seen.begin() + 50);
  const std::vector second(descent.objective.seen.begin() + 50, descent.objective.seen.end());
  EXPECT_THAT(first, testing::UnorderedElementsAreArray(all_rows(50)));
  EXPECT_THAT(second, testing::UnorderedElementsAreArray(all_rows(50)));
  EXPECT_NE(first, second);

  Descent in_order;
  in_order.run({.lr = 0.01, .no_shuffle = true});
  EXPECT_EQ(in_order.objective.seen, all_rows(50));
}

TEST(Trainer, ReportsEachReasonToStop) {
  Descent by_gradient;
  EXPECT_EQ(by_gradient.run({.lr = 0.05, .epochs = 999, .gradient_tolerance = 1e-3}).stop_reason,
            StopReason::kGradientNorm);
  EXPECT_THAT(by_gradient.result(), is_the_solution(3e-3));
  Descent by_change;
  EXPECT_EQ(by_change.run({.lr = 0.05, .epochs = 999, .weight_tolerance = 1e-3}).stop_reason,
            StopReason::kWeightChange);
  EXPECT_THAT(by_change.result(), is_the_solution(3e-3));
  EXPECT_EQ(Descent().run({.epochs = 1'000'000'000, .time_limit = 0.01}).stop_reason,
            StopReason::kTimeLimit);
  EXPECT_EQ(Descent().run({}, {.on_progress = [](const Progress&) { return false; }}).stop_reason,
            StopReason::kInterrupted);
}

TEST(Trainer, GradientRuleIncludesThePenaltyAndIgnoresTheGain) {
  const TrainerOptions lasso = {.lr = 0.2,
                                .batch_size = kFullBatch,
                                .l2 = 0.1,
                                .l1 = 1.5,
                                .epochs = 999,
                                .gradient_tolerance = 1e-4};
  Descent descent;
  EXPECT_EQ(descent.run(lasso).stop_reason, StopReason::kGradientNorm);
  EXPECT_EQ(descent.result()[0], 0);
  EXPECT_EQ(Descent().run({.lr = 1e-9, .epochs = 3, .gradient_tolerance = 1e-3}).stop_reason,
            StopReason::kEpochs);
}

TEST(Trainer, DivergenceLeavesTheWeightsAlone) {
  Descent descent;
  const auto summary = descent.run({.lr = 1e6, .epochs = 100});
  EXPECT_EQ(summary.stop_reason, StopReason::kDiverged);
  EXPECT_LT(summary.progress.updates, 50U);
  EXPECT_THAT(descent.result(), testing::Each(0.0F));
}

TEST(Trainer, StrongL2NeverFlipsTheWeights) {
  Descent descent;
  EXPECT_EQ(descent.run({.lr = 0.05, .l2 = 1000, .epochs = 20}).stop_reason, StopReason::kEpochs);
}

TEST(Trainer, ReturnsTheWeightsThatValidatedBest) {
  std::vector<float> at_second_epoch;
  int epoch = 0;
  const auto validate = [&](std::span<const float> weights) {
    if (++epoch == 2) at_second_epoch.assign(weights.begin(), weights.begin() + 3);
    return std::abs(epoch - 2.0);
  };
  Descent descent;
  const auto summary =
      descent.run({.lr = 0.001, .epochs = 9, .patience = 3}, {.validate = validate});
  EXPECT_EQ(summary.stop_reason, StopReason::kPatience);
  EXPECT_EQ(summary.progress.epochs_done, 5U);
  EXPECT_EQ(descent.result(), at_second_epoch);
}

TEST(Trainer, AveragesTheIterates) {
  TrainerOptions options = {.lr = 0.1, .batch_size = kFullBatch, .epochs = 6};
  std::vector<float> mean(3);
  const auto add_up = [&](const Progress& progress, std::span<const float> weights) {
    for (int j = 0; j < 3 && progress.epochs_done > 2; ++j) mean[j] += weights[j] / 4;
  };
  Descent().run(options, {.on_epoch = add_up});
  options.average_from = 2;
  Descent averaged;
  averaged.run(options);
  EXPECT_THAT(averaged.result(), testing::Pointwise(testing::FloatNear(1e-6), mean));
}

TEST(Trainer, ResumesToTheSameWeights) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint";
  for (const std::string optimizer : {"sgd", "nesterov", "adagrad", "adam", "adamw"}) {
    TrainerOptions options = {
        .optimizer = optimizer, .lr = 0.01, .batch_size = 3, .average_from = 0.5, .epochs = 4};
    Descent unbroken;
    const auto whole = unbroken.run(options);

    options.epochs = 2;
    Descent().run(options, {}, {.path = path});
    options.epochs = 4;
    const Safetensors checkpoint = open_checkpoint(path);
    Descent resumed;
    const auto rest = resumed.run(options, {}, {.resume_from = &checkpoint});
    EXPECT_EQ(resumed.result(), unbroken.result()) << optimizer;
    EXPECT_EQ(resumed.objective.seen.size(), 100U);
    EXPECT_EQ(rest.history.back().loss, whole.history.back().loss);
  }
}

TEST(History, StaysSmallAndKeepsTheMeanLoss) {
  History history(180'000);
  for (std::uint64_t step = 1; step <= 180'000; ++step) {
    history.record({step, step, 0, static_cast<double>(step % 7)});
  }
  double sum = 0;
  std::uint64_t before = 0;
  for (const HistoryPoint& point : history.points()) {
    sum += point.loss * (point.samples_seen - std::exchange(before, point.samples_seen));
  }
  EXPECT_NEAR(sum / 180'000, 3, 1e-4);
  EXPECT_THAT(history.points().size(), AllOf(testing::Gt(400U), testing::Lt(600U)));
}

TEST(GradientCheck, FindsAWrongGradient) {
  class Doubled : public LeastSquares {
    using LeastSquares::LeastSquares;
    double add_gradient(std::span<const float> weights, const Batch& batch, float scale,
                        std::span<float> target) override {
      return LeastSquares::add_gradient(weights, batch, 2 * scale, target);
    }
  };
  LeastSquares right(10, 3);
  Doubled wrong(10, 3);
  const Buffer<float> weights(right.layout().size());
  EXPECT_LT(check_gradient(right, weights, {all_rows(10)}).error, 1e-4);
  EXPECT_NEAR(check_gradient(wrong, weights, {all_rows(10)}).error, 0.5, 1e-3);
}

}  // namespace schuss
