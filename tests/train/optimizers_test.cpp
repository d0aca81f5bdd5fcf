// What every optimizer must do, and then what is particular to each.
#include "schuss/train/optimizers.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/limits.h"
#include "schuss/optim/first_order.h"
#include "schuss/optim/sparse_objective.h"
#include "schuss/train/checkpoint.h"
#include "schuss/train/row_order.h"
#include "schuss/train/steppers/dense_stepper.h"
#include "support/least_squares.h"
#include "support/linear_problems.h"

namespace schuss {
namespace {

const Examples& three_classes() {
  static const Examples examples = made_up_examples(301, 40, 3, 0.15);
  return examples;
}

Fit softmax_fit(int threads = 1) {
  return {"logistic", stored_sparsely(three_classes()), 3, threads};
}

// Every optimizer, and then each further path through the steppers.
std::vector<TrainerOptions> every_method() {
  std::vector<TrainerOptions> methods;
  for (const std::string& name : optimizer_names()) methods.push_back({.optimizer = name});
  methods.insert(methods.end(),
                 {{.optimizer = "second-order", .batch_size = kFullBatch},
                  {.optimizer = "sgd", .batch_size = kFullBatch},
                  {.optimizer = "sgd", .batch_size = 8, .clip = 0.5},
                  {.optimizer = "sgd", .l1 = 1e-5},
                  {.optimizer = "sgd", .bias_rate = 0.1},
                  {.optimizer = "asgd", .batch_size = 4},
                  {.optimizer = "asgd", .l1 = 1e-5},
                  {.optimizer = "adagrad", .batch_size = 4, .l1 = 1e-5},
                  {.optimizer = "sgd-qn", .average_from = 1},
                  {.optimizer = "asgd", .batch_size = 3, .merge_every = 7},
                  {.optimizer = "sgd", .batch_size = 2, .l1 = 1e-5, .merge_every = 7}});
  return methods;
}

// Runs a stepper over the rows in order, in blocks of `batches`.
std::vector<float> step_through(Stepper& stepper, const Plan& plan, std::size_t batches,
                                bool peek = false) {
  const std::vector<RowIndex> rows = all_rows(plan.rows);
  std::uint64_t update = 0;
  for (std::uint64_t epoch = 0; epoch < plan.epochs; ++epoch) {
    for (std::size_t first = 0; first < rows.size();) {
      const Batch block =
          Batch{rows}.part(first, std::min(batches, stepper.block_batches()) * plan.batch_size);
      stepper.advance(block, update);
      if (peek) stepper.result();
      update += divide_up(block.rows.size(), plan.batch_size);
      first += block.rows.size();
    }
  }
  const std::span<const float> result = stepper.result();
  return {result.begin(), result.end()};
}

struct Stepping {
  Fit fit = softmax_fit();
  std::unique_ptr<Objective> objective = fit.model->objective(fit.examples, fit.pool);

  std::vector<float> as_chosen(TrainerOptions options, std::size_t batches = 1000,
                               bool peek = false) {
    options = with_optimizer_defaults(options);
    const Plan plan(options, fit.rows.size());
    return step_through(*make_stepper(*objective, fit.weights, options, plan, fit.pool), plan,
                        batches, peek);
  }
  std::vector<float> densely(const TrainerOptions& options, std::unique_ptr<UpdateRule> rule) {
    const Plan plan(with_optimizer_defaults(options), fit.rows.size());
    return step_through(
        *make_dense_stepper(*objective, fit.weights, std::move(rule), plan, fit.pool), plan, 1);
  }
  std::vector<float> gradient(const std::vector<float>& weights, RowIndex row) {
    std::vector<float> result(weights.size());
    objective->add_gradient(weights, {std::span(&row, 1)}, 1, result);
    return result;
  }
  std::size_t penalised() const { return fit.model->layout().tensors()[0].size(); }
};

class EveryMethod : public testing::TestWithParam<std::size_t> {
 protected:
  static TrainerOptions method(std::uint64_t epochs) {
    TrainerOptions options = every_method()[GetParam()];
    options.l2 = 0.01;
    options.epochs = epochs;
    return options;
  }
};

INSTANTIATE_TEST_SUITE_P(Of, EveryMethod, testing::Range<std::size_t>(0, every_method().size()),
                         [](const auto& at) {
                           std::string name =
                               fmt::format("{}_{}", *every_method()[at.param].optimizer, at.index);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(EveryMethod, ConvergesWithNoRateGiven) {
  TrainerOptions options = method(40);
  if (options.optimizer == "adamw") options.l2 = 0;  // Its decay is no penalty, so compare without.
  const bool anneals_itself = starts_as_sgd(*options.optimizer) ||
                              options.optimizer == "second-order" ||
                              options.batch_size == kFullBatch;
  if (!anneals_itself) options.schedule = "quadratic";
  const double best = softmax_fit()
                          .train({.optimizer = "second-order",
                                  .batch_size = kFullBatch,
                                  .l2 = options.l2,
                                  .l1 = options.l1,
                                  .epochs = 20})
                          .objective_value();
  const double start = std::log(3.0);
  const double reached = softmax_fit().train(options).objective_value();
  EXPECT_GT(reached, best - 1e-6);
  EXPECT_LT(reached - best, (options.l2 == 0 || anneals_itself ? 0.06 : 0.02) * (start - best));
}

TEST_P(EveryMethod, ResumesToTheSameBytes) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint";
  softmax_fit().train(method(2), {}, {.path = path});
  const Safetensors checkpoint = open_checkpoint(path);
  EXPECT_EQ(softmax_fit().train(method(4), {}, {.resume_from = &checkpoint}).weights,
            softmax_fit().train(method(4)).weights);
}

TEST_P(EveryMethod, GivesTheSameBytesOnAnyThreads) {
  EXPECT_EQ(softmax_fit(1).train(method(3)).weights, softmax_fit(3).train(method(3)).weights);
}

TEST_P(EveryMethod, DoesNotDependOnStorage) {
  TrainerOptions options = method(2);
  options.lr = options.batch_size == kFullBatch ? 1 : 0.01;
  Fit dense("logistic", three_classes(), 3);
  EXPECT_LT(weight_change(dense.train(options).scores(), softmax_fit().train(options).scores()),
            2e-2);
}

TEST_P(EveryMethod, DoesNotDependOnBlocksOrOnBeingWatched) {
  TrainerOptions options = method(3);
  options.lr = 0.1;
  options.l2 = 0.2;  // Enough to fold the scale in several times.
  EXPECT_EQ(Stepping().as_chosen(options), Stepping().as_chosen(options, 7, true));
}

TEST_P(EveryMethod, SurvivesAnyPenalty) {
  for (const double l2 : {0.0, 1e4}) {
    TrainerOptions options = method(2);
    options.l2 = l2;
    options.schedule = "linear";
    Fit fit = softmax_fit();
    EXPECT_EQ(fit.train(options).summary.stop_reason, StopReason::kEpochs);
    EXPECT_LT(fit.objective_value(), 1.2);
  }
}

TEST(LazySteps, SgdAndItsMeanMatchTheDensePath) {
  for (const TrainerOptions& options : std::vector<TrainerOptions>{
           {.lr = 0.1, .l2 = 0.2, .epochs = 3},
           {.lr = 0.1, .schedule = "cosine", .batch_size = 8, .l2 = 0.01, .clip = 0.3, .epochs = 3},
           {.optimizer = "asgd", .lr = 0.2, .l2 = 0.1, .epochs = 5},
           {.optimizer = "asgd", .lr = 0.2, .batch_size = 5, .epochs = 5},
           {.lr = 0.1, .l2 = 0.1, .average_from = 0.5, .average_decay = 0.9, .epochs = 3}}) {
    EXPECT_LT(weight_change(Stepping().as_chosen(options),
                            Stepping().densely(options, make_sgd(0, 0, false))),
              2e-5);
  }
}

TEST(LazySteps, BiasesTakeTheirShareOfTheRate) {
  Stepping run;
  TrainerOptions options = {.lr = 0.1, .l2 = 0.01, .epochs = 2, .bias_rate = 0.25};
  std::vector<float> expected(run.fit.weights.size());
  for (std::size_t step = 0; step < 2 * run.fit.rows.size(); ++step) {
    const std::vector<float> slopes = run.gradient(expected, step % run.fit.rows.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] -= 0.1F * (i < run.penalised() ? slopes[i] + 0.01F * expected[i] : slopes[i] / 4);
    }
  }
  const auto near = testing::Pointwise(testing::FloatNear(1e-4), expected);
  EXPECT_THAT(run.as_chosen(options), near);
  EXPECT_THAT(run.densely(options, make_sgd(expected.size(), 0, false)), near);
  options.optimizer = "adam";
  EXPECT_THROW(run.as_chosen(options), UsageError);
}

TEST(LazySteps, CopiesMergedEveryUpdateAreABatch) {
  TrainerOptions options = {
      .optimizer = "asgd", .lr = 0.1, .batch_size = 7, .l2 = 0.1, .epochs = 3};
  const std::vector<float> batched = Stepping().as_chosen(options);
  options.merge_every = 1;
  EXPECT_LT(weight_change(Stepping().as_chosen(options), batched), 2e-5);
}

TEST(LazySteps, AdagradMatchesTheDensePath) {
  const TrainerOptions options = {.optimizer = "adagrad", .lr = 0.1, .batch_size = 3, .epochs = 3};
  Stepping dense;
  EXPECT_LT(weight_change(Stepping().as_chosen(options),
                          dense.densely(options, make_adagrad(dense.fit.weights.size()))),
            1e-4);
}

TEST(LazySteps, L1MatchesACumulativePenaltyOnEveryWeight) {
  constexpr double kRate = 0.05;
  constexpr double kL1 = 0.01;
  constexpr double kL2 = 0.3;
  Stepping slow;
  std::vector<float> weights = slow.fit.weights;
  std::vector<double> free(weights.size());  // Where each weight would be without L1.
  double pull = 0;
  for (const RowIndex row : slow.fit.rows) {
    const std::vector<float> gradient = slow.gradient(weights, row);
    pull = (1 - kRate * kL2) * pull + kRate * kL1;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const bool bias = i >= slow.penalised();
      free[i] = (bias ? 1 : 1 - kRate * kL2) * free[i] - kRate * gradient[i];
      weights[i] = bias ? free[i] : free[i] - std::clamp(free[i], -pull, pull);
    }
  }
  EXPECT_LT(weight_change(Stepping().as_chosen({.lr = kRate, .l2 = kL2, .l1 = kL1}), weights),
            1e-5);
  EXPECT_GT(std::count(weights.begin(), weights.begin() + slow.penalised(), 0.0F), 10);
}

TEST(SgdQn, MatchesItsEquations) {
  constexpr double kRate = 0.05;
  constexpr double kL2 = 0.01;
  Stepping slow;
  const double touched = dynamic_cast<SparseObjective&>(*slow.objective).weights_per_example();
  const auto skip = std::llround(16 * slow.fit.model->layout().parameters() / touched);
  std::vector<float> w = slow.fit.weights;
  std::vector<double> gains(w.size(), kRate);
  const auto decay = [&](double updates) {
    for (std::size_t i = 0; i < slow.penalised(); ++i) w[i] *= 1 - updates * kL2 * gains[i];
  };
  for (const RowIndex row : slow.fit.rows) {
    if (row > 0 && row % skip == 0) {
      const std::vector<float> v = w;
      decay(skip);
      const std::vector<float> before = slow.gradient(v, row);
      const std::vector<float> after = slow.gradient(w, row);
      for (std::size_t i = 0; i < w.size(); ++i) {
        const double unmoved = after[i] == before[i] ? 0 : 1e9;
        const double secant = w[i] == v[i] ? unmoved : (after[i] - before[i]) / (w[i] - v[i]);
        gains[i] /= 1 + skip * gains[i] * std::clamp(kL2 + secant, kL2, 100 * kL2);
      }
    }
    const std::vector<float> gradient = slow.gradient(w, row);
    for (std::size_t i = 0; i < w.size(); ++i) w[i] -= gains[i] * gradient[i];
  }
  decay(slow.fit.rows.size() % skip);
  ASSERT_LT(2 * skip, std::ssize(slow.fit.rows));
  EXPECT_LT(weight_change(Stepping().as_chosen({.optimizer = "sgd-qn", .lr = kRate, .l2 = kL2}), w),
            1e-4);
}

TEST(Optimizers, RunOnAnyObjectiveOrRefuseByName) {
  for (const std::string& name : optimizer_names()) {
    LeastSquares objective(50, 3);
    Buffer<float> weights(objective.layout().size());
    ThreadPool pool(1);
    const auto run = [&] {
      minimize(objective, weights, all_rows(50), {.optimizer = name, .epochs = 100}, pool);
    };
    if (name == "second-order") {
      EXPECT_THAT(error_from(run), AllOf(HasSubstr("second-order"), HasSubstr("sgd-qn")));
    } else if (name == "sdca") {
      EXPECT_THAT(error_from(run), HasSubstr("sdca needs a linear classifier"));
    } else {
      run();
      EXPECT_NEAR(weights[2], 3, 0.05) << name;
    }
  }
}

TEST(SecondOrder, SolvesLeastSquaresInOneStep) {
  Fit fit("least-squares", made_up_examples(200, 6, 0), 0);
  fit.train({.optimizer = "second-order",
             .batch_size = kFullBatch,
             .l2 = 0.1,
             .epochs = 9,
             .gradient_tolerance = 1e-5});
  EXPECT_EQ(fit.summary.stop_reason, StopReason::kGradientNorm);
  EXPECT_EQ(fit.summary.progress.updates, 1U);
}

TEST(SecondOrder, RefusesAFullMatrixPastTheLimit) {
  Fit fit("logistic", made_up_examples(4, limits::kCurvatureParameters, 2), 2);
  EXPECT_THAT(error_from([&] { fit.train({.optimizer = "second-order"}); }),
              AllOf(HasSubstr("2,048"), HasSubstr("2,049"), HasSubstr("sgd-qn")));
}

// With unit noise and d parameters, no method can beat an excess loss of d / 2t.
TEST(Optimizers, ExcessErrorOfAsgdAndSecondOrderSgdFallsAsOneOverT) {
  constexpr std::size_t kColumns = 9;
  constexpr int kSeeds = 12;
  for (const std::size_t rows : {400, 4000, 20000}) {
    double excess[2] = {};
    for (int seed = 0; seed < kSeeds; ++seed) {
      Fit fit("least-squares", made_up_examples(rows, kColumns, 0, 1, seed), 0);
      for (const int second : {0, 1}) {
        fit.train({.optimizer = second ? "second-order" : "asgd",
                   .lr = 0.04,
                   .average_from = second ? std::nullopt : std::optional(0.1)});
        for (std::size_t j = 0; j < fit.weights.size(); ++j) {
          const double truth = j < kColumns ? std::array{1, -1, 0}[j % 3] : 0;
          excess[second] += std::pow(fit.weights[j] - truth, 2) / 2 / kSeeds;
        }
      }
    }
    const double bound = (kColumns + 1) / 2.0 / rows;
    for (const double value : excess)
      EXPECT_THAT(value / bound, AllOf(testing::Gt(0.6), testing::Lt(2.0))) << rows;
  }
}

TEST(AutomaticRate, FollowsTheScaleOfTheFeatures) {
  Examples large = made_up_examples(500, 6, 0);
  large.scaling.scale.assign(6, 1e4);
  Fit fit("least-squares", large, 0);
  EXPECT_LT(fit.train({.schedule = "linear", .epochs = 5}).objective_value(), 0.55);
  EXPECT_LT(*fit.summary.options.lr, 1e-8);
}

TEST(AutomaticRate, SolvesAFewRowsOfUnlikeColumnsWithoutL2) {
  Examples examples = made_up_examples(20, 3, 0, 1);
  examples.scaling.scale = {1, 0.3, 0.1};
  Fit fit("least-squares", examples, 0);
  const double best =
      fit.train({.optimizer = "second-order", .batch_size = kFullBatch, .epochs = 2})
          .objective_value();
  for (const char* name : {"sgd", "asgd", "sgd-qn", "second-order"}) {
    EXPECT_LT(fit.train({.optimizer = name, .epochs = 1000}).objective_value(), 1.03 * best)
        << name;
  }
}

TEST(AutomaticRate, BacksOffOnlyIfTheUserDidNotChooseIt) {
  Fit fit("least-squares", made_up_examples(500, 6, 0), 0);
  TrainerOptions options = {.lr = 20, .schedule = "linear", .batch_size = 2, .epochs = 5};
  EXPECT_EQ(fit.train(options).summary.stop_reason, StopReason::kDiverged);
  options.lr_is_suggestion = true;
  EXPECT_EQ(fit.train(options).summary.stop_reason, StopReason::kEpochs);
  EXPECT_GT(fit.summary.back_offs, 0);
  EXPECT_EQ(*fit.summary.options.lr, 20 * std::pow(0.25, fit.summary.back_offs));
  EXPECT_LT(fit.objective_value(), 0.55);
}

TEST(AutomaticRate, SurvivesARowThatTheTrialsMissed) {
  Examples examples = made_up_examples(20000, 6, 0, 1);
  auto& matrix = std::get<DenseMatrix>(examples.features);
  Buffer<float> values(std::span(matrix.values.begin(), matrix.values.end()));
  for (std::size_t i = 0; i < 6; ++i) values[777 * 6 + i] *= 300;
  matrix.values = std::move(values);
  Fit fit("least-squares", examples, 0);
  const double best =
      fit.train({.optimizer = "second-order", .batch_size = kFullBatch, .epochs = 2})
          .objective_value();
  EXPECT_LT(fit.train_as_recommended().objective_value(), 1.5 * best);
}

TEST(RowOrder, RunsCoverEveryRowAndMixASortedFile) {
  for (const std::size_t count : {1, 63, 1025, 50'001}) {
    const std::vector<RowIndex> rows = all_rows(count);
    std::vector<RowIndex> order(count);
    shuffle_in_runs(rows, Random(1, Purpose::kShuffle), order);
    for (std::size_t first = 0; first + 128 < count; first += 128) {
      EXPECT_NEAR(std::count_if(&order[first], &order[first + 128],
                                [&](RowIndex row) { return row < count / 2; }),
                  64, 24);
    }
    std::ranges::sort(order);
    EXPECT_EQ(order, rows);
  }
}

}  // namespace
}  // namespace schuss
