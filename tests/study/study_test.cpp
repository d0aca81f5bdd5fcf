#include "schuss/study/study.h"

#include <cmath>
#include <fstream>
#include <numeric>

#include "schuss/pipeline/evaluate.h"
#include "schuss/study/fine_scores.h"
#include "schuss/study/journal.h"
#include "schuss/study/noise.h"
#include "schuss/study/results/verdict.h"
#include "schuss/study/sharing.h"
#include "schuss/study/snapshots.h"
#include "schuss/study/tuning.h"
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
Configuration configuration_with(const std::string& lr, double seconds, std::size_t first,
                                 std::size_t wrong) {
  study::Run run = {.rows = 1, .train_seconds = seconds, .judged_on = "test", .judged_rows = 1000};
  run.figures["test"] = run.figures["train"] = figures_of({.accuracy = 1 - wrong / 1000.0});
  run.class_counts = {500, 500};
  run.errors.resize(1000);
  std::fill_n(&run.errors[first], wrong, 1);
  return {{{"lr", lr}}, {run}};
}

std::vector<std::string> configuration_names(const std::vector<const Outcome*>& outcomes) {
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
  ASSERT_GE(study.configurations[0].runs[0].noise.size(), 2U);
  for (const NoisePoint& point : study.configurations[0].runs[0].noise) {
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
  EXPECT_NEAR(margin_between(estimate_of({1, 3}), estimate_of({5, 11})), 13.606, 0.01);
  const std::vector<float> a = {0, 0, 1, 1, 2, 2, 2};
  const std::vector<float> b = {1, 1, 0, 2, 2, 2, 0};
  EXPECT_NEAR(cluster_agreement(a, b), 0.2125, 1e-4);
  EXPECT_NEAR(number_agreement(a, b), 0.1765, 1e-4);
  EXPECT_DOUBLE_EQ(class_agreement(a, b), 2.0 / 7);
}

TEST(Verdict, CallsATieWithinTheNoiseAndRecommendsTheFasterOfIt) {
  const Study study = {
      .configurations = {configuration_with("1", 5, 0, 50),
                         configuration_with("2", 2, 20, 54),  // Loses 24 rows and wins 20.
                         configuration_with("3", 1, 0, 60),   // Loses 10 and wins none.
                         configuration_with("4", 1.05, 0, 500),
                         {{{"lr", "5"}}, {{.stop_reason = StopReason::kDiverged, .rows = 1}}}}};
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study.design, outcomes);
  EXPECT_THAT(configuration_names(verdict.most_accurate), ElementsAre("lr=1", "lr=2"));
  EXPECT_THAT(configuration_names(verdict.fastest), ElementsAre("lr=3"));
  EXPECT_THAT(configuration_names(verdict.at_chance), ElementsAre("lr=4"));
  EXPECT_THAT(configuration_names(verdict.diverged), ElementsAre("lr=5"));
  EXPECT_EQ(verdict.command, "schuss train DATA --lr 2 -o model.safetensors");
}

TEST(Verdict, DoesNotRecommendAConfigurationThatTiesByScattering) {
  Study study = {
      .configurations = {configuration_with("1", 5, 0, 50), configuration_with("2", 1, 0, 60)}};
  study.configurations[0].runs.push_back(configuration_with("1", 5, 0, 51).runs[0]);
  study.configurations[1].runs.push_back(configuration_with("2", 1, 0, 300).runs[0]);
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study.design, outcomes);
  EXPECT_EQ(verdict.most_accurate.size(), 2U);
  EXPECT_EQ(verdict.recommended->name, "lr=1");
}

TEST(Verdict, CallsFastestTheFirstToReachAndKeepNineTenthsOfTheBestLead) {
  Study study = {.configurations = {configuration_with("1", 9, 0, 100),
                                    configuration_with("2", 5, 0, 120),
                                    configuration_with("3", 1, 0, 150)}};
  const auto curve = [](double early, double later, double last) {
    return std::vector<CurvePoint>{{.seconds = 1, .score = early},
                                   {.seconds = 2, .score = later},
                                   {.seconds = 4, .score = last}};
  };
  study.configurations[0].runs[0].curve = curve(0.7, 0.87, 0.9);
  study.configurations[1].runs[0].curve = curve(0.87, 0.8, 0.88);
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study.design, outcomes);
  EXPECT_DOUBLE_EQ(verdict.quality->value, 0.86);
  EXPECT_THAT(configuration_names(verdict.fastest), ElementsAre("lr=1"));
  EXPECT_EQ(verdict.fastest_seconds, 2);
}

// The slow twin compares every pair of rows, as DeLong, DeLong and Clarke-Pearson define it.
TEST(FineScores, GiveTheAucAndItsStandardError) {
  constexpr std::size_t kRows = 400;
  TrainingData data = noisy_sums(kRows, 2, 2);
  Buffer<double> labels(kRows);
  for (std::size_t i = 0; i < kRows; ++i) labels[i] = data.train.labels->values[i] > 2 ? 1 : 0;
  data.train.labels->values = std::move(labels);
  ThreadPool pool(1);
  const TrainOptions options = options_from({{"model", "logistic"}});
  const PreparedData prepared = prepare_data(data, options, pool);
  const TrainResult result = train(prepared, options, pool);
  const auto fine =
      fine_scores_of(result.trained, *result.trained.model->scorer(result.trained.weights), kRows,
                     prepared.examples, prepared.rows, pool);
  EXPECT_NEAR(fine.at("auc").value, *result.train->auc, 1e-9);
  EXPECT_NEAR(fine.at("log_loss").value, *result.train->log_loss, 1e-6);

  std::vector<float> margins[2];
  evaluate(result.trained, result.trained.weights, prepared.examples, prepared.rows, pool,
           [&](std::size_t actual, float margin, double /*weight*/) {
             margins[actual].push_back(margin);
           });
  double variance = 0;
  for (const int side : {0, 1}) {
    for (const float own : margins[side]) {
      const auto beaten = std::ranges::count_if(
          margins[1 - side], [&](float other) { return side == 1 ? own > other : own < other; });
      const double share = 1.0 * beaten / margins[1 - side].size();
      variance += std::pow((share - *result.train->auc) / margins[side].size(), 2);
    }
  }
  const std::vector<float>& influence = fine.at("auc").influence;
  EXPECT_NEAR(
      std::inner_product(influence.begin(), influence.end(), influence.begin(), 0.0) / variance, 1,
      1e-4);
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
    const study::Run& run = merged.configurations[i % 2].runs[i / 2];
    EXPECT_EQ(run.key, whole.configurations[i % 2].runs[i / 2].key);
    EXPECT_THAT(run.sketch, AllOf(testing::Not(testing::IsEmpty()),
                                  testing::Eq(whole.configurations[i % 2].runs[i / 2].sketch)));
  }
}

TEST(Journal, SurvivesALineCutShortAndKeepsOtherStudiesRuns) {
  const TemporaryFolder folder;
  const std::filesystem::path path =
      std::filesystem::path(
          folder.write("finished-runs.txt", encode_run({.key = "cut"}).substr(0, 40)))
          .parent_path();
  const auto study_of = [](const char* key) {
    return Study{.configurations = {{.runs = {{.key = key}}}}};
  };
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

TEST(Sharing, KeepsAConfigurationWithABudgetOfTimeOnOneRank) {
  struct Three : Communicator {
    std::size_t size() const override { return 3; }
  } ranks;
  const Job second_seed = {.number = 2, .configuration = 0, .seed_index = 1};
  EXPECT_FALSE(falls_to(second_seed, {.variations = {{"lr", {"1", "2"}}}}, ranks));
  EXPECT_TRUE(falls_to(second_seed, {.variations = {{"time-limit", {"1", "2"}}}}, ranks));
}

}  // namespace schuss::study
