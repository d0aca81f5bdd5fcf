#include "schuss/study/study.h"

#include <cmath>
#include <fstream>

#include "schuss/study/journal.h"
#include "schuss/study/noise.h"
#include "schuss/study/sharing.h"
#include "schuss/study/snapshots.h"
#include "schuss/study/tuning.h"
#include "schuss/study/verdict.h"
#include "study/problems.h"
#include "support/least_squares.h"

namespace schuss::study {
namespace {

Estimate estimate_of(std::initializer_list<double> values) {
  Estimate estimate;
  for (const double value : values) estimate.add(value);
  return estimate;
}

Design two_batch_sizes() {
  return {.base = options_from({{"model", "least-squares"}, {"epochs", "2"}}),
          .variations = {{"batch-size", {"1", "8"}}},
          .seeds = 2,
          .target_loss = 1,
          .noise_scale = true};
}

// One seed on 1,000 rows, of which it gets `wrong` wrong, starting at `first`.
Arm arm_with(const std::string& lr, double seconds, std::size_t first, std::size_t wrong) {
  study::Run run = {.rows = 1, .train_seconds = seconds, .judged_on = "test", .judged_rows = 1000};
  run.figures["test"] = run.figures["train"] = figures_of({.accuracy = 1 - wrong / 1000.0});
  run.errors.resize(1000);
  std::fill_n(&run.errors[first], wrong, 1);
  return {{{"lr", lr}}, {run}};
}

std::vector<std::string> arm_names(const std::vector<const Outcome*>& outcomes) {
  std::vector<std::string> names;
  names.reserve(outcomes.size());
  for (const Outcome* one : outcomes) names.push_back(one->name);
  return names;
}

}  // namespace

// For x ~ N(0, I) and an error e in the weights, a row's gradient x x'e has the mean e and the
// covariance |e|^2 I + e e'. Its trace is (d + 1) |e|^2, so the noise scale is d + 1.
TEST(GradientNoise, MatchesItsClosedFormOnLeastSquares) {
  constexpr std::size_t kRows = 20'000;
  for (const std::size_t d : {4, 30}) {
    LeastSquares objective(kRows, d);
    const Buffer<float> zero(objective.layout().size());
    const double trace = (d + 1.0) * d * (d + 1) * (2 * d + 1) / 6;
    EXPECT_NEAR(noise_scale(objective, zero, all_rows(kRows), {}, 1) / (d + 1), 1, 0.15);
    for (const int batch : {1, 2, 3, 64}) {
      EXPECT_NEAR(*batch_variance(objective, zero, all_rows(kRows), batch, 1) * batch / trace, 1,
                  0.1);
    }
    EXPECT_EQ(batch_variance(objective, zero, all_rows(kRows), kFullBatch, 1), 0);
  }
}

// Noise of variance s^2 in the labels adds d s^2 to the trace, so the scale grows as e shrinks.
TEST(GradientNoise, GrowsAlongARunAsItsClosedFormDoes) {
  constexpr double kColumns = 10;
  const Design design = {.base = options_from({{"model", "least-squares"},
                                               {"optimizer", "sgd"},
                                               {"lr", "0.5"},
                                               {"batch-size", "full"},
                                               {"epochs", "3"},
                                               {"scale", "none"}}),
                         .noise_scale = true,
                         .hold_out = 0};
  ThreadPool pool(1);
  const Study study = run_study(noisy_sums(50'000, kColumns, 2), design, pool);
  ASSERT_GE(study.arms[0].runs[0].noise.size(), 2U);
  for (const NoisePoint& point : study.arms[0].runs[0].noise) {
    const double squared_error = kColumns * std::pow(0.25, point.updates);
    const double expected = kColumns + 2 + (kColumns + 1) * 4 / squared_error;  // With the bias.
    EXPECT_NEAR(point.scale / expected, 1, 0.25) << point.updates;
  }
}

TEST(GradientNoise, FindsTheKneeOfASweep) {
  const std::vector<double> sizes = {1, 8, 64, 512};
  std::vector<double> updates = sizes;
  for (double& size : updates) size = 50 * (1 + 40 / size);
  EXPECT_NEAR(knee_of(sizes, updates).value(), 40, 0.5);
  EXPECT_EQ(knee_of(sizes, std::vector<double>{512, 64, 8, 1}), std::nullopt);
}

// The expected values are SciPy's and scikit-learn's.
TEST(Statistics, AgreeWithPublishedOnes) {
  const Estimate three = estimate_of({1, 2, 4});
  const Estimate seven = estimate_of({3, 1, 4, 1, 5, 9, 2});
  EXPECT_NEAR(three.margin(), 3.7946, 0.01);
  EXPECT_NEAR(seven.margin(), 2.6081, 0.01);
  EXPECT_NEAR(margin_between(three, seven), 3.2641, 0.01);
  const std::vector<float> a = {0, 0, 1, 1, 2, 2, 2};
  const std::vector<float> b = {1, 1, 0, 2, 2, 2, 0};
  EXPECT_NEAR(cluster_agreement(a, b), 0.2125, 1e-4);
  EXPECT_NEAR(number_agreement(a, b), 0.1765, 1e-4);
  EXPECT_DOUBLE_EQ(class_agreement(a, b), 2.0 / 7);
}

TEST(Verdict, CallsATieWithinTheNoiseAndRecommendsTheFasterOfIt) {
  const Study study = {
      .arms = {arm_with("1", 5, 0, 50),
               arm_with("2", 2, 20, 54),  // Loses 24 rows and wins 20.
               arm_with("3", 1, 0, 60),   // Loses 10 and wins none.
               arm_with("4", 1.05, 0, 500),
               {{{"lr", "5"}}, {{.stop_reason = StopReason::kDiverged, .rows = 1}}}}};
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study.design, outcomes);
  EXPECT_THAT(arm_names(verdict.most_accurate), ElementsAre("lr=1", "lr=2"));
  EXPECT_THAT(arm_names(verdict.fastest), ElementsAre("lr=3", "lr=4"));
  EXPECT_THAT(arm_names(verdict.diverged), ElementsAre("lr=5"));
  EXPECT_EQ(verdict.command, "schuss train DATA --lr 2 -o model.safetensors");
}

TEST(Verdict, DoesNotRecommendAnArmThatTiesByScattering) {
  Study study = {.arms = {arm_with("1", 5, 0, 50), arm_with("2", 1, 0, 60)}};
  study.arms[0].runs.push_back(arm_with("1", 5, 0, 51).runs[0]);
  study.arms[1].runs.push_back(arm_with("2", 1, 0, 300).runs[0]);
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study.design, outcomes);
  EXPECT_EQ(verdict.most_accurate.size(), 2U);
  EXPECT_EQ(verdict.recommended->name, "lr=1");
}

TEST(Snapshots, StayWithinTheirMemoryAndStartAgainWithTheRun) {
  const Buffer<float> weights(2 << 20);
  Snapshots snapshots(false);
  snapshots.start_from(weights);
  const auto pass = [&](std::uint64_t samples) {
    const Progress progress = {.samples_seen = samples, .planned_samples = 20};
    if (snapshots.is_due(progress)) snapshots.look(progress, weights);
  };
  for (std::uint64_t samples = 1; samples <= 12; ++samples) pass(samples);
  EXPECT_LE(snapshots.all().size(), 8U);
  pass(1);
  EXPECT_EQ(snapshots.all().size(), 2U);
}

TEST(Study, RunsMadeApartAndSentAsTextMakeTheSameStudy) {
  const TrainingData data = noisy_sums(200, 3, 1);
  ThreadPool pool(1);
  const Study whole = run_study(data, two_batch_sizes(), pool);
  Study merged = run_study(data, two_batch_sizes(), pool,
                           {.takes = [](const Job& job) { return job.number == 3; }});
  run_study(data, two_batch_sizes(), pool,
            {.takes = [](const Job& job) { return job.number != 3; },
             .on_finish =
                 [&](const study::Run& run) {
                   const study::Run copy = decode_run(encode_run(run));
                   EXPECT_EQ(encode_run(copy), encode_run(run));
                   merged.add(copy);
                 }});
  ASSERT_EQ(merged.finished_runs(), 4U);
  for (std::size_t i = 0; i < 4; ++i) {
    const study::Run& run = merged.arms[i % 2].runs[i / 2];
    EXPECT_EQ(run.key, whole.arms[i % 2].runs[i / 2].key);
    EXPECT_THAT(run.sketch, AllOf(testing::Not(testing::IsEmpty()),
                                  testing::Eq(whole.arms[i % 2].runs[i / 2].sketch)));
  }
}

TEST(Journal, SurvivesALineCutShortAndKeepsOtherStudiesRuns) {
  const TemporaryFolder folder;
  const std::filesystem::path path =
      std::filesystem::path(
          folder.write("finished-runs.txt", encode_run({.key = "cut"}).substr(0, 40)))
          .parent_path();
  const auto study_of = [](const char* key) { return Study{.arms = {{.runs = {{.key = key}}}}}; };
  Journal(path).keep({.key = "ours"});
  Journal(path, 3).keep({.key = "ours"});
  Journal(path, 3).keep({.key = "theirs"});
  const Journal journal(path);
  EXPECT_FALSE(journal.recall("cut"));
  EXPECT_TRUE(journal.recall("ours"));
  journal.forget(study_of("ours"));
  const Journal later(path);
  EXPECT_FALSE(later.recall("ours"));
  EXPECT_TRUE(later.recall("theirs"));
  later.forget(study_of("theirs"));
  EXPECT_TRUE(std::filesystem::is_empty(path));
}

TEST(Tuning, TakesTheSpeedOfARunFromTheLaterHalfOfItsStart) {
  const HistoryPoint pilot[] = {
      {10, 1, 0.5}, {100, 10, 1}, {300, 30, 2}, {500, 50, 2.5}, {900, 90, 3.5}};
  EXPECT_DOUBLE_EQ(examples_within(12, pilot), 10 * 400);
}

TEST(Sharing, KeepsAnArmWithABudgetOfTimeOnOneRank) {
  struct Three : Communicator {
    std::size_t size() const override { return 3; }
  } ranks;
  const Job second_seed = {.number = 2, .arm = 0, .seed_index = 1};
  EXPECT_FALSE(falls_to(second_seed, {.variations = {{"lr", {"1", "2"}}}}, ranks));
  EXPECT_TRUE(falls_to(second_seed, {.variations = {{"time-limit", {"1", "2"}}}}, ranks));
}

}  // namespace schuss::study
