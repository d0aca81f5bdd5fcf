#include <cmath>
#include <numeric>

#include "schuss/models/linear/linear_model.h"
#include "schuss/models/row_reader.h"
#include "schuss/optim/gradient_check.h"
#include "schuss/pipeline/families.h"
#include "support/linear_problems.h"

namespace schuss {
namespace {

const std::vector<std::pair<std::string, std::size_t>> kLinearModels = {
    {"logistic", 2},
    {"logistic", 4},
    {"svm", 2},
    {"svm", 3},
    {"squared-hinge", 2},
    {"squared-hinge", 3},
    {"perceptron", 2},
    {"perceptron", 3},
    {"adaline", 2},
    {"adaline", 3},
    {"adaline", 0},
    {"least-squares", 0},
    {"huber(0.7)", 0},
    {"lasso", 0},
    {"elastic-net", 0},
    {"modified-huber", 2},
    {"modified-huber", 3},
    {"insensitive(0.2)", 0},
    {"squared-insensitive(0.2)", 0}};

// With row weights, and with every third column centred.
Examples dressed(Examples examples) {
  const std::size_t columns = std::get<DenseMatrix>(examples.features).columns;
  for (std::size_t j = 0; j < columns; ++j) {
    examples.scaling.centre.push_back(j % 3 == 0 ? 0.1F * static_cast<float>(j % 10) : 0);
    examples.scaling.scale.push_back(0.5F + static_cast<float>(j % 4) / 4);
  }
  Buffer<float> weights(examples.rows());
  for (std::size_t row = 0; row < weights.size(); ++row) weights[row] = static_cast<float>(row % 3);
  examples.weights = std::move(weights);
  return examples;
}

void set_random_weights(Fit& fit) {
  const Buffer<float> random = random_floats(fit.weights.size(), 5);
  for (const Tensor& tensor : fit.model->layout().tensors()) {
    for (std::size_t i = tensor.offset; i < tensor.offset + tensor.size(); ++i)
      fit.weights[i] = random[i] / 2;
  }
}

}  // namespace

TEST(Linear, LossesHaveTheirTextbookValues) {
  using linear::LossKind;
  const auto value = [](LossKind kind, double s, double y) {
    return linear::Loss{kind, 2, 1}.at(s, y).value;
  };
  EXPECT_DOUBLE_EQ(value(LossKind::kLogistic, 0.5, -1), std::log(1 + std::exp(0.5)));
  EXPECT_DOUBLE_EQ(value(LossKind::kLogistic, -1e4, 1), 1e4);
  EXPECT_DOUBLE_EQ(value(LossKind::kHinge, 0.5, -1), 1.5);
  EXPECT_DOUBLE_EQ(value(LossKind::kSquaredHinge, 0.5, -1), 2.25);
  EXPECT_DOUBLE_EQ(value(LossKind::kPerceptron, 0.5, -1), 0.5);
  EXPECT_DOUBLE_EQ(value(LossKind::kSquared, 3, 1), 2);
  EXPECT_DOUBLE_EQ(value(LossKind::kHuber, 3, 1), 1.5);
}

TEST(Linear, GradientsMatchDifferencesAndLossesMatchTheScorer) {
  for (const auto& [spec, classes] : kLinearModels) {
    const Examples dense = dressed(made_up_examples(30, 11, classes));
    for (const Examples& examples : {dense, stored_sparsely(dense)}) {
      Fit fit(spec, examples, classes);
      set_random_weights(fit);
      const auto objective = fit.model->objective(fit.examples, fit.pool);
      const GradientCheck check = check_gradient(*objective, fit.weights, {fit.rows});
      EXPECT_LT(check.error, 2e-3) << spec << ": " << check.worst;
      EXPECT_NEAR(objective->loss(fit.weights, {fit.rows}), fit.objective_value(), 1e-5) << spec;
    }
  }
}

TEST(Linear, CurvatureMatchesDifferencesOfGradients) {
  for (const auto& [spec, classes] : {std::pair{"logistic", 2}, {"logistic", 3}, {"adaline", 3}}) {
    Fit fit(spec, stored_sparsely(dressed(made_up_examples(30, 7, classes))), classes);
    set_random_weights(fit);
    const auto objective = fit.model->objective(fit.examples, fit.pool);
    const std::size_t size = fit.weights.size();
    std::vector<double> hessian(size * size);
    objective->add_curvature(fit.weights, {fit.rows}, hessian);
    for (std::size_t i = 0; i < size; ++i) {
      std::vector<float> line(size);
      for (const float step : {0.01F, -0.01F}) {
        std::vector<float> moved = fit.weights;
        moved[i] += step;
        objective->add_gradient(moved, {fit.rows}, 0.5F / step, line);
      }
      for (std::size_t j = i; j < size; ++j)
        ASSERT_NEAR(hessian[i * size + j], line[j], 1e-4) << spec;
    }
  }
}

TEST(Linear, CoefficientsApplyToTheValuesAsStored) {
  for (const std::size_t columns : {12, 300}) {  // Either side of where small centres are left out.
    const Examples dense = dressed(made_up_examples(9, columns, 3));
    const auto& values = std::get<DenseMatrix>(dense.features).values;
    for (const Examples& examples : {dense, stored_sparsely(dense)}) {
      Fit fit("logistic", examples, 3);
      set_random_weights(fit);
      const auto [weights, intercepts] =
          dynamic_cast<linear::LinearModel&>(*fit.model).coefficients(fit.weights, dense.scaling);
      const std::vector<float> scores = fit.scores();
      for (std::size_t i = 0; i < scores.size(); ++i) {
        const float* x = &values[i / 3 * columns];
        EXPECT_NEAR(
            scores[i],
            std::inner_product(x, x + columns, &weights[i % 3 * columns], intercepts[i % 3]), 1e-4);
      }
    }
  }
}

TEST(Linear, CentringLeavesWideRowsSparse) {
  Examples examples = stored_sparsely(made_up_examples(50, 2000, 2, 0.01));
  examples.scaling = {std::vector<float>(2000, 0.1F), std::vector<float>(2000, 1)};
  examples.scaling.centre[5] = 3;
  EXPECT_LT(RowReader(examples).profile().non_zeros, 30);
  EXPECT_EQ(applied_scaling(examples.scaling, 2000).centre[4], 0);
  EXPECT_EQ(applied_scaling(examples.scaling, 2000).centre[5], 3);
  EXPECT_THAT(applied_scaling({{0.1F}, {1}}, 2000).centre, testing::Each(0.1F));
}

TEST(Linear, ImagesScoreAsTheirScaledPixels) {
  Buffer<std::uint8_t> bytes(2 * 2 * 3);
  std::iota(bytes.begin(), bytes.end(), 10);
  const Scaling scaling = {{12, 20}, {0.5F, 2}};
  Buffer<float> scaled(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i)
    scaled[i] = (bytes[i] - scaling.centre[i / 3 % 2]) * scaling.scale[i / 3 % 2];
  Fit images("logistic", {Images{2, {2, 1, 3}, Array<std::uint8_t>(std::move(bytes))}, scaling}, 3);
  Fit matrix("logistic", {DenseMatrix{2, 6, std::move(scaled)}}, 3);
  set_random_weights(images);
  set_random_weights(matrix);
  EXPECT_EQ(images.scores(), matrix.scores());
}

TEST(Linear, EveryModelLearnsWithNoOptionsAndCanBeRebuilt) {
  for (const auto& [spec, classes] : kLinearModels) {
    Fit fit(spec, made_up_examples(400, 12, classes, 1), classes);
    const std::vector<float> scores = fit.train_as_recommended().scores();
    if (classes == 0) {
      EXPECT_NEAR(fit.weights[0], 1, 0.15) << spec;
    }
    std::size_t correct = 0;
    for (std::size_t row = 0; classes > 0 && row < 400; ++row) {
      const float* own = &scores[row * classes];
      correct += std::max_element(own, own + classes) - own == fit.examples.classes[row];
    }
    if (classes > 0) {
      EXPECT_GT(correct, classes > 3 ? 260U : 330U) << spec;
    }
    EXPECT_EQ(Fit(fit.model->spec(), fit.examples, classes).model->spec(), fit.model->spec());
  }
}

TEST(Linear, ARateAndAnOptimizerMeanTheTextbookMethod) {
  Fit fit("svm", made_up_examples(1, 3, 2, 1), 2);
  fit.train_as_recommended({.optimizer = "sgd", .lr = 0.5, .epochs = 1});
  const float y = fit.examples.classes[0] == 1 ? 1 : -1;
  EXPECT_EQ(fit.weights[1], 0.5F * y * std::get<DenseMatrix>(fit.examples.features).values[1]);
  EXPECT_EQ(fit.weights[kAlignedFloats], 0.5F * y);
  EXPECT_FALSE(fit.summary.options.schedule);
  EXPECT_GT(fit.summary.options.l2, 0);  // The penalty is part of the model.
}

TEST(Linear, LassoHasTheZerosOfTheExactSolution) {
  Fit fit("lasso", made_up_examples(500, 12, 0, 1), 0);
  const std::vector<float> exact = fit.train({.optimizer = "second-order",
                                              .batch_size = kFullBatch,
                                              .l1 = 0.2,
                                              .epochs = 3,
                                              .gradient_tolerance = 1e-4})
                                       .weights;
  EXPECT_EQ(fit.summary.stop_reason, StopReason::kGradientNorm);
  fit.train_as_recommended({.l1 = 0.2});
  EXPECT_LT(weight_change(fit.weights, exact), 0.01);
  for (std::size_t j = 0; j < 12; ++j) EXPECT_EQ(fit.weights[j] == 0, j % 3 == 2);
}

TEST(Linear, HuberShrugsOffWildTargets) {
  Examples examples = made_up_examples(500, 3, 0, 1);
  Buffer<float> targets(500);
  for (std::size_t row = 0; row < 500; ++row)
    targets[row] = 1e3F * examples.targets[row] + (row % 25 == 0 ? 1e9F : 5e4F);
  examples.targets = std::move(targets);
  Fit fit("huber", examples, 0);
  fit.train_as_recommended({.l2 = 0});
  EXPECT_NEAR(fit.weights[0], 1e3, 200);
  EXPECT_NEAR(fit.weights[kAlignedFloats], 5e4, 400);
}

TEST(Linear, AWeightOfTwoCountsTwice) {
  const TrainerOptions newton = {
      .optimizer = "second-order", .batch_size = kFullBatch, .epochs = 10};
  Fit weighted("logistic", dressed(made_up_examples(150, 3, 2)), 2);
  Fit repeated("logistic", weighted.examples, 2);
  repeated.examples.weights = {};
  repeated.rows.clear();
  for (const RowIndex row : weighted.rows) repeated.rows.insert(repeated.rows.end(), row % 3, row);
  EXPECT_LT(weight_change(weighted.train(newton).weights, repeated.train(newton).weights), 1e-4);
}

TEST(Linear, RowsSortedByLabelTrainAsWell) {
  Fit fit("logistic", made_up_examples(3000, 6, 2), 2);
  for (const TrainerOptions& options : {TrainerOptions{}, TrainerOptions{.merge_every = 100}}) {
    std::ranges::sort(fit.rows);
    const double mixed = fit.train_as_recommended(options).objective_value();
    std::ranges::stable_sort(fit.rows, {}, [&](RowIndex row) { return fit.examples.classes[row]; });
    EXPECT_NEAR(fit.train_as_recommended(options).objective_value(), mixed, 1e-4);
  }
}

TEST(Linear, ProbabilitiesAreFiniteAndSumToOne) {
  std::vector<float> scores = {0, -1e30F};
  EXPECT_TRUE(Fit("logistic", made_up_examples(1, 1, 2), 2).model->to_probabilities(scores));
  EXPECT_THAT(scores, ElementsAre(1, 0));
  EXPECT_FALSE(Fit("svm", made_up_examples(1, 1, 2), 2).model->to_probabilities(scores));
}

TEST(Linear, RefusesBadSpecs) {
  const auto making = [](const char* spec) {
    return error_from([&] { Fit(spec, made_up_examples(1, 1, 2), 2); });
  };
  EXPECT_THAT(making("huber(-1)"), HasSubstr("above 0"));
  EXPECT_THAT(making("svm(3)"), HasSubstr("takes no argument"));
  EXPECT_THAT(making("kmeans(0)"), HasSubstr("from 1 to"));
}

TEST(Linear, IsTheDefaultForWideSparseDataHoweverItIsStored) {
  const Examples wide = made_up_examples(20, 2000, 2, 0.01);
  EXPECT_EQ(&default_family({}, wide, {.trainer = {.l2 = 1}}), &family_named("logistic"));
  EXPECT_EQ(&default_family({}, stored_sparsely(wide), {.trainer = {.l2 = 1}}),
            &family_named("logistic"));
  EXPECT_EQ(&default_family({}, made_up_examples(20, 2000, 5, 0.01), {.trainer = {.l2 = 1}}),
            &family_named("logistic"));
  EXPECT_EQ(&default_family({}, made_up_examples(20, 30, 2), {.trainer = {.l2 = 1}}),
            &family_named("mlp"));
}

}  // namespace schuss
