// What Python's estimators call, and the methods that they name.
#include "schuss/sklearn/estimator.h"

#include <cmath>

#include "schuss/base/option_values.h"
#include "schuss/data/row_runs.h"
#include "schuss/pipeline/evaluate.h"
#include "study/problems.h"

namespace schuss::sklearn {
namespace {

constexpr std::size_t kRawColumns = 4;
constexpr std::array<float, kRawColumns> kUnits = {1, 100, 0.01F, 1000};

// The sum of standard normal features with noise, or its sign. The features then get units and
// origins of their own.
Dataset raw_rows(std::size_t rows, bool classes = false) {
  Dataset data = noisy_sums(rows, kRawColumns, 0.2).train;
  auto& matrix = std::get<DenseMatrix>(data.features);
  Buffer<float> values{std::span(matrix.values)};
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (values[i] + 5) * kUnits[i % kRawColumns];
  matrix.values = std::move(values);
  if (!classes) return data;
  Buffer<double> signs(rows);
  std::ranges::transform(data.labels->values, signs.begin(),
                         [](double y) { return y > 0 ? 1 : 0; });
  data.labels->values = std::move(signs);
  return data;
}

Dataset part_of(const Dataset& data, std::size_t first, std::size_t count) {
  return slice_rows({whole_run(data).data, first, count});
}

Options options_of(OptionValues values) {
  values.insert({{"scale", "none"}, {"seed", "1"}});
  Options options;
  set_by_name(describe(options), values);
  return options;
}

Options linear_options(OptionValues more = {}) {
  more.insert({{"stand-in", "linear"},
               {"model", "least-squares"},
               {"l2", "0"},
               {"l1", "0"},
               {"epochs", "100"}});
  if (!more.contains("learning-rate"))
    more.insert({{"precondition", "true"}, {"tolerance", "0.001"}});
  return options_of(more);
}

Options mlp_options(const std::string& layers, const std::string& epochs) {
  return options_of({{"stand-in", "mlp"},
                     {"model", layers},
                     {"precondition", "true"},
                     {"optimizer", "adam"},
                     {"lr", "0.01"},
                     {"momentum", "0.9"},
                     {"beta2", "0.999"},
                     {"batch-size", "20"},
                     {"l2", "0.0001"},
                     {"epochs", epochs},
                     {"no-shuffle", "true"}});
}

Metrics metrics_of(Estimator& estimator, const Dataset& data) {
  ThreadPool pool(1);
  std::vector<std::string> notices;
  return evaluate(estimator.predictor()->trained(), data, pool, notices);
}

std::vector<float> weights_of(Estimator& estimator) {
  const Buffer<float>& weights = estimator.predictor()->trained().weights;
  return {weights.begin(), weights.end()};
}

void learn_in_parts(Estimator& estimator, const Dataset& data, std::size_t part_rows) {
  ThreadPool pool(1);
  for (std::size_t first = 0; first < data.rows(); first += part_rows) {
    estimator.partial_fit(part_of(data, first, part_rows), {}, pool);
  }
}

TEST(Estimator, FitsAsTrainDoesWithTheSameOptions) {
  const Dataset data = raw_rows(2000);
  ThreadPool pool(1);
  Estimator estimator(linear_options({{"l2", "0.001"}}), {});
  EXPECT_FALSE(estimator.fit(data, nullptr, {}, pool));
  TrainResult result = train({data}, linear_options({{"l2", "0.001"}}).train, pool);
  result.trained.background = nullptr;  // An estimator keeps none.
  EXPECT_EQ(encode_model(estimator.predictor()->trained()), encode_model(result.trained));
  EXPECT_EQ(result.summary.stop_reason, StopReason::kConverged);
}

TEST(Estimator, FindsTheWeightsInTheFeaturesOwnUnits) {
  ThreadPool pool(1);
  Estimator estimator(linear_options(), {});
  estimator.fit(raw_rows(4000), nullptr, {}, pool);
  for (std::size_t j = 0; j < kRawColumns; ++j)
    EXPECT_NEAR(weights_of(estimator)[j] * kUnits[j], 1, 0.02);
}

TEST(Estimator, LearnsRawFeaturesFromPartsOfAnySize) {
  const Dataset data = raw_rows(3000);
  for (const std::size_t part_rows : {1, 10, 1000}) {
    Estimator linear(linear_options(), {});
    learn_in_parts(linear, data, part_rows);
    EXPECT_GT(*metrics_of(linear, data).r2, 0.985) << part_rows;
    Estimator network(mlp_options("dense(16) relu dense(1)", "1"), {});
    learn_in_parts(network, data, part_rows);
    EXPECT_GT(*metrics_of(network, data).r2, 0.95) << part_rows;
  }
}

TEST(Estimator, IsAsItWasAfterAPartThatDiverges) {
  // With more weights than a part has values, several parts must be learnt again.
  const Dataset data = noisy_sums(30, 6000, 0.1).train;
  const Options options = linear_options({{"learning-rate", "constant"},
                                          {"optimizer", "sgd"},
                                          {"lr", "0.0001"},
                                          {"average-after", "1"}});
  Dataset huge = part_of(data, 0, 3);
  Buffer<float> values(std::get<DenseMatrix>(huge.features).values.size());
  std::ranges::fill(values, 1e12F);
  std::get<DenseMatrix>(huge.features).values = std::move(values);

  ThreadPool pool(1);
  Estimator unbroken(options, {});
  Estimator broken(options, {});
  learn_in_parts(unbroken, data, 1);
  for (std::size_t row = 0; row < data.rows(); ++row) {
    broken.partial_fit(part_of(data, row, 1), {}, pool);
    if (row % 7 != 6) continue;
    EXPECT_THAT(error_from([&] { broken.partial_fit(huge, {}, pool); }), HasSubstr("diverged"));
  }
  EXPECT_THAT(weights_of(broken),
              testing::Pointwise(testing::FloatNear(1e-7), weights_of(unbroken)));
}

TEST(Estimator, GoesOnFromItsBytesAsIfUnbroken) {
  const Dataset data = raw_rows(600, true);
  const Options options = mlp_options("dense(8) tanh dense(2)", "1");
  Estimator first(options, {"no", "yes"});
  learn_in_parts(first, part_of(data, 0, 300), 50);
  Estimator second(decode(encode(first.learnt())));
  second.set_options(options);
  for (Estimator* estimator : {&first, &second})
    learn_in_parts(*estimator, part_of(data, 300, 300), 50);
  EXPECT_EQ(weights_of(first), weights_of(second));
}

TEST(Estimator, WarmFitsOfOneEpochEqualOneLongFit) {
  const Dataset data = raw_rows(400, true);
  const std::vector<std::string> classes = {"no", "yes"};
  ThreadPool pool(1);
  Estimator whole(mlp_options("dense(8) relu dense(2)", "3"), classes);
  whole.fit(data, nullptr, {}, pool);
  std::unique_ptr<Estimator> warm;
  for (int epoch = 0; epoch < 3; ++epoch) {
    auto next = std::make_unique<Estimator>(mlp_options("dense(8) relu dense(2)", "1"), classes);
    next->fit(data, warm ? &warm->learnt() : nullptr, {}, pool);
    warm = std::move(next);
  }
  EXPECT_EQ(weights_of(*warm), weights_of(whole));
}

TEST(Estimator, KeepsEachCentreAtTheMeanOfItsParts) {
  const Dataset data = {"points", noisy_sums(300, 2, 0).train.features};
  Estimator estimator(options_of({{"stand-in", "kmeans"}, {"model", "kmeans"}, {"clusters", "1"}}),
                      {});
  learn_in_parts(estimator, data, 30);
  const Array<float>& values = std::get<DenseMatrix>(data.features).values;
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); i += 2) sum += values[i];
  EXPECT_NEAR(weights_of(estimator)[0], sum / 300, 1e-5);
}

}  // namespace
}  // namespace schuss::sklearn
