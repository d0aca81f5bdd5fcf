#include "schuss/models/net/network.h"

#include <cmath>
#include <numbers>
#include <set>

#include "schuss/base/random.h"
#include "schuss/kernels/instruction_set.h"
#include "schuss/optim/gradient_check.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss::net {
namespace {

// A network with random weights, on random examples of three classes.
struct Trial {
  Trial(const std::string& layers, Shape shape, std::size_t count, Augmentation augmentation = {})
      : network(parse_layers(layers), {Task::kClassification, shape, 3}, 0.1, augmentation),
        weights(network.layout().size()),
        rows(all_rows(count)) {
    Buffer<float> values = random_floats(count * shape.size(), 1);
    if (shape.pixels() > 1) {
      examples.features = Images{count, shape, Array<float>(std::move(values))};
    } else {
      examples.features = DenseMatrix{count, shape.size(), std::move(values)};
    }
    Buffer<std::int32_t> classes(count);
    Buffer<float> row_weights(count);
    for (std::size_t i = 0; i < count; ++i) {
      classes[i] = static_cast<std::int32_t>(i * i % 3);
      row_weights[i] = i % 2 == 0 ? 0.5F : 1.5F;
    }
    examples.classes = std::move(classes);
    examples.weights = std::move(row_weights);
    ThreadPool pool(1);
    network.initialize(weights, examples, rows, 1, pool);
  }

  std::vector<float> gradient(int threads = 1) {
    ThreadPool pool(threads);
    Buffer<float> target(weights.size());
    network.objective(examples, pool)->add_gradient(weights, {rows}, 1, target);
    return {target.begin(), target.end()};
  }

  std::vector<float> scores(std::span<const RowIndex> wanted) {
    ThreadPool pool(2);
    std::vector<float> found(3 * wanted.size());
    network.scorer(weights)->score(examples, wanted, found, pool);
    return found;
  }

  Network network;
  Examples examples;
  Buffer<float> weights;
  std::vector<RowIndex> rows;
};

struct Design {
  std::string layers;
  Shape shape;
};

const std::vector<Design> kDesigns = {
    {"conv(3,3) maxpool(2) relu conv(5,2) relu dense(3)", {1, 9, 11}},
    {"conv(35,3,stride=2,pad=2) tanh maxpool(2) dense(3)", {3, 21, 30}},
    {"conv(17,3,stride=2,pad=1) tanh conv(4,1) avgpool(2,stride=1,pad=1) dense(3)", {3, 7, 6}},
    {"conv(4,2,pad=3) relu maxpool(3,stride=2,pad=1) dropout2d(0.3) flatten dropout(0.2) dense(3)",
     {2, 5, 5}},
    {"conv(6,3) batchnorm gelu residual(conv(6,3,pad=1) batchnorm silu) globalavgpool dense(3)",
     {2, 6, 6}},
    {"conv(16,1) batchnorm tanh residual(conv(16,3,pad=1) batchnorm gelu conv(16,3,pad=1) "
     "batchnorm) sigmoid globalavgpool dense(3)",
     {2, 7, 12}},
    {"residual(conv(5,3,stride=2,pad=1) tanh conv(6,3,pad=1), shortcut=conv(6,1,stride=2)) tanh "
     "residual(conv(4,3,pad=1) batchnorm, shortcut=conv(4,1) batchnorm) globalavgpool dense(3)",
     {2, 7, 8}},
    {"residual(avgpool(2), shortcut=conv(2,2,stride=2)) residual(conv(2,2) gelu, "
     "shortcut=avgpool(2,stride=1)) residual(dense(4) tanh dense(3), shortcut=dense(3))",
     {2, 6, 8}},
    {"batchnorm conv(20,3) elu conv(3,2,stride=3) leakyrelu(0.1) globalmaxpool", {5, 8, 9}},
    {"mirror whiten(10,3,pad=1) maxpool(2) relu conv(12,3) batchnorm gelu dense(3)", {2, 9, 10}},
    {"whiten(5,2,stride=2) residual(conv(5,1) tanh) dense(3)", {1, 6, 7}},
    {"dense(33) sigmoid relu residual(dense(33) batchnorm residual(tanh)) dense(3)", {7}},
    {"layernorm conv(5,3) layernorm tanh residual(conv(5,3,pad=1) layernorm) dense(3)", {3, 9, 7}},
    {"conv(9,2) layernorm gelu conv(7,2) batchnorm globalavgpool layernorm dense(3)", {2, 17, 18}},
    {"dense(190) layernorm tanh dense(181) residual(layernorm silu) layernorm dense(3)", {7}},
    {"dense(190) relu dense(181) relu dense(3)", {2, 10, 10}},
    {"dense(70) relu dense(3)", {1030}}};

auto is_near(const std::vector<float>& expected, float tolerance) {
  return testing::Pointwise(testing::FloatNear(tolerance), expected);
}

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Layers);

TEST_P(Layers, PassTheGradientCheck) {
  ThreadPool pool(1);
  for (const auto& [layers, shape] : kDesigns) {
    for (const std::size_t rows : {1, 5}) {
      Trial trial(layers, shape, rows);
      const auto check = check_gradient(*trial.network.objective(trial.examples, pool),
                                        trial.weights, {trial.rows}, 8);
      EXPECT_LT(check.error, 0.005) << layers << ", " << rows << " rows: " << check.worst;
    }
  }
}

// Scales of 1 and shifts of 0, as they start, would hide a gradient that leaves them out.
TEST_P(Layers, PassTheGradientCheckWithTrainedLayerNorms) {
  ThreadPool pool(1);
  for (const auto& [layers, shape] : kDesigns) {
    if (layers.find("layernorm") == std::string::npos) continue;
    Trial trial(layers, shape, 5);
    const Buffer<float> noise = random_floats(trial.weights.size(), 2);
    for (const Tensor& tensor : trial.network.layout().tensors()) {
      if (tensor.role != Role::kBias) continue;
      for (std::size_t i = tensor.offset; i < tensor.offset + tensor.size(); ++i) {
        trial.weights[i] += 0.5F * noise[i];
      }
    }
    const auto check = check_gradient(*trial.network.objective(trial.examples, pool), trial.weights,
                                      {trial.rows}, 8);
    EXPECT_LT(check.error, 0.005) << layers << ": " << check.worst;
  }
}

TEST_P(Layers, NormaliseRowsOfAnyLengthLevelAndSpread) {
  ThreadPool pool(1);
  for (const std::size_t size : {1, 2, 37, 5000}) {
    const Network network(parse_layers("layernorm"), {Task::kClassification, {size}, size});
    Buffer<float> weights(network.layout().size());
    network.initialize(weights, {}, {}, 1, pool);
    for (const auto& [level, spread] :
         {std::pair{0.0F, 1.0F}, {1e6F, 1.0F}, {0.0F, 1e-3F}, {12345.678F, 0.0F}}) {
      Buffer<float> x = random_floats(size, size);
      double mean = 0;
      for (float& value : x) mean += value = level + spread * value;
      mean /= size;
      double variance = 0;
      for (const double value : x) variance += (value - mean) * (value - mean) / size;
      std::vector<float> expected;
      for (const double value : x) expected.push_back((value - mean) / std::sqrt(variance + 1e-5));
      std::vector<float> y(size);
      network.scorer(weights)->score({DenseMatrix{1, size, std::move(x)}}, all_rows(1), y, pool);
      EXPECT_THAT(y, is_near(expected, 1e-5)) << size << " values near " << level;
    }
  }
}

TEST_P(Layers, ComputeGeluAsItsDefinitionSays) {
  std::vector<float> x = {-1e30F, 1e30F};
  for (int i = -8000; i <= 8000; ++i) x.push_back(static_cast<float>(i) / 1000);
  const std::vector<float> ones(x.size(), 1);
  std::vector<float> y(x.size());
  std::vector<float> slope(x.size());
  kernels::activate({kernels::Activation::kGelu}, x.data(), y.data(), x.size());
  kernels::activation_gradient({kernels::Activation::kGelu}, x.data(), ones.data(), slope.data(),
                               x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double below = std::erfc(-x[i] / std::numbers::sqrt2) / 2;
    const double density = std::exp(-0.5 * x[i] * x[i]) / std::sqrt(2 * std::numbers::pi);
    ASSERT_NEAR(y[i], x[i] * below, 1e-6) << x[i];
    ASSERT_NEAR(slope[i], below + x[i] * density, 2e-6) << x[i];
  }
}

TEST_P(Layers, AgreeWithThePortableKernels) {
  for (const auto& [layers, shape] : kDesigns) {
    Trial trial(layers, shape, 70);
    kernels::use_instruction_set("portable");
    const std::vector<float> expected = trial.gradient();
    kernels::use_instruction_set(GetParam());
    EXPECT_THAT(trial.gradient(), is_near(expected, 1e-5)) << layers;
  }
}

TEST_P(Layers, ConvolveAsTheDefinitionSays) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed, Purpose::kSampling);
    const Shape in = {1 + random.below(20), 5 + random.below(9), 5 + random.below(30)};
    const std::size_t size = 1 + seed % 5;
    const std::size_t stride = seed % 7 == 0 ? 2 + random.below(3) : 1;
    const std::size_t pad = random.below(4);
    Architecture layers = {{LayerKind::kConv, 1 + random.below(20), size, stride, pad}};
    const Shape out = {layers[0].outputs, (in.height + 2 * pad - size) / stride + 1,
                       (in.width + 2 * pad - size) / stride + 1};
    const Network network(layers, {Task::kClassification, in, out.size()});
    const Buffer<float> w = random_floats(network.layout().size(), seed);
    const Array<float> x = random_floats(3 * in.size(), seed + 1);
    std::vector<float> y(3 * out.size());
    ThreadPool pool(1);
    network.scorer(w)->score({Images{3, in, x}}, all_rows(3), y, pool);

    for (int sample = 0; sample < 200; ++sample) {
      const std::size_t i = random.below(y.size());
      const std::size_t filter = i / out.pixels() % out.channels;
      double sum = w[network.layout().tensors()[1].offset + filter];
      for (std::size_t j = 0; j < size * size * in.channels; ++j) {
        const std::size_t row = i / out.width % out.height * stride + j / in.channels / size - pad;
        const std::size_t column = i % out.width * stride + j / in.channels % size - pad;
        if (row >= in.height || column >= in.width) continue;
        sum +=
            w[filter * size * size * in.channels + j] *
            x[i / out.size() * in.size() + j % in.channels * in.pixels() + row * in.width + column];
      }
      ASSERT_NEAR(y[i], sum, 3e-5 * size * std::sqrt(in.channels))
          << to_text(layers) << ", seed " << seed;
    }
  }
}

// A dropout of nothing keeps the two layers apart.
TEST_P(Layers, PoolInsideTheConvolutionAsAfterIt) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed, Purpose::kSampling);
    const Shape in = {1 + random.below(3), 9 + random.below(40), 9 + random.below(40)};
    const std::string convolution = fmt::format("conv({},{},{},{})", 1 + random.below(50),
                                                1 + seed % 5, 1 + seed % 3, random.below(4));
    Trial joined(convolution + " maxpool(2) dense(3)", in, 3);
    Trial apart(convolution + " dropout(0) maxpool(2) dense(3)", in, 3);
    EXPECT_THAT(joined.gradient(), is_near(apart.gradient(), 1e-4)) << convolution;
  }
}

TEST(Network, GivesTheSameBitsOnAnyNumberOfThreads) {
  std::vector<Design> designs = kDesigns;
  designs.push_back({"conv(24,3) relu conv(32,3,pad=1) maxpool(2) dense(3)", {3, 20, 20}});
  for (const auto& [layers, shape] : designs) {
    for (const std::size_t rows : {1, 3, 200}) {
      Trial trial(layers, shape, rows);
      const std::vector<float> expected = trial.gradient(1);
      EXPECT_TRUE(trial.gradient(2) == expected && trial.gradient(5) == expected) << layers << rows;
    }
  }
}

TEST(Network, UpdatesInPlaceAsThroughABuffer) {
  ThreadPool pool(2);
  for (const auto& [layers, shape] : kDesigns) {
    for (const std::size_t rows : {1, 4, 100}) {
      Trial trial(layers, shape, rows);
      std::vector<float> expected = trial.gradient();
      for (std::size_t i = 0; i < expected.size(); ++i)
        expected[i] = trial.weights[i] - expected[i];
      const auto objective = trial.network.objective(trial.examples, pool);
      ASSERT_TRUE(dynamic_cast<InPlaceObjective&>(*objective).can_update_in_place(rows));
      objective->add_gradient(trial.weights, {trial.rows}, -1, trial.weights);
      EXPECT_THAT(std::vector(trial.weights.begin(), trial.weights.end()), is_near(expected, 1e-5))
          << layers << rows;
    }
  }
}

TEST(Network, ScoresARowAloneAsAmongMany) {
  for (const auto& [layers, shape] : kDesigns) {
    Trial trial(layers, shape, 5000 / (1 + shape.size() / 20));
    const std::vector<float> all = trial.scores(trial.rows);
    EXPECT_THAT(trial.scores(std::span(trial.rows).last(1)),
                is_near({all.end() - 3, all.end()}, 1e-5))
        << layers;
  }
}

TEST(Network, TreatsSparseRowsAsDenseOnes) {
  for (const std::size_t columns : {40, 1100}) {
    Trial trial("dense(70) relu dense(3)", {columns}, 9);
    Buffer<float> dense(9 * columns);
    Buffer<std::uint64_t> starts(10);
    Buffer<std::uint32_t> indices(dense.size());
    Buffer<float> values = random_floats(dense.size(), 2);
    Random random(1, Purpose::kSampling);
    for (std::size_t row = 0, count = 0; row < 9; starts[++row] = count) {
      for (std::uint32_t column = 0; column < columns; ++column) {
        if (random.below(9) >= row) continue;
        dense[row * columns + column] = values[count];
        indices[count++] = column;
      }
    }
    for (std::size_t column = 0; column < columns; ++column) {
      trial.examples.scaling.centre.push_back(column % 3 == 0 ? 0.25F : 0);
      trial.examples.scaling.scale.push_back(column % 2 == 0 ? 2 : 0.5F);
    }
    trial.examples.features = DenseMatrix{9, columns, std::move(dense)};
    const std::vector<float> expected = trial.gradient();
    trial.examples.features =
        SparseMatrix{9, columns, std::move(starts), std::move(indices), std::move(values)};
    EXPECT_THAT(trial.gradient(2), is_near(expected, 1e-5));
  }
}

TEST(Network, DropoutKeepsTheMeanAndIsOffWhenScoring) {
  // The last layer's weight gradient is linear in its input, and its bias gradient is fixed.
  for (const std::string dropout : {"dropout(0.25)", "dropout2d(0.25)"}) {
    Trial trial(dropout + " dense(3)", {2, 1, 2}, 1);
    std::fill(trial.weights.begin(), trial.weights.end(), 0.0F);
    Trial plain("flatten dense(3)", {2, 1, 2}, 1);
    std::fill(plain.weights.begin(), plain.weights.end(), 0.0F);
    const std::vector<float> expected = plain.gradient();
    const float once = trial.gradient()[0];
    EXPECT_TRUE(once == 0 || std::abs(once - expected[0] / 0.75) < 1e-6);
    trial.rows.assign(40'000, 0);
    EXPECT_THAT(trial.gradient(), is_near(expected, 0.005));
  }
  EXPECT_EQ(Trial("dense(5) dropout dense(3)", {4}, 3).scores(all_rows(3)),
            Trial("dense(5) dense(3)", {4}, 3).scores(all_rows(3)));
}

TEST(Network, ShiftsAndFlipsTrainingImages) {
  // With zero weights, the first row of the weight gradient is a multiple of the image as fed.
  const auto images_fed = [](Augmentation augmentation) {
    Trial trial("dense(3)", {1, 1, 3}, 1, augmentation);
    std::fill(trial.weights.begin(), trial.weights.end(), 0.0F);
    trial.examples.features =
        Images{1, {1, 1, 3}, Array<float>(Buffer<float>(std::vector<float>{1, 2, 3}))};
    ThreadPool pool(1);
    const auto objective = trial.network.objective(trial.examples, pool);
    std::set<long> seen;
    for (std::uint64_t position = 0; position < 100; ++position) {
      Buffer<float> g(trial.weights.size());
      objective->add_gradient(trial.weights, {trial.rows, 1, position}, 1, g);
      seen.insert(std::lround((100 * g[0] + 10 * g[1] + g[2]) / g[kAlignedFloats]));
    }
    return seen;
  };
  EXPECT_THAT(images_fed({}), ElementsAre(123));
  EXPECT_THAT(images_fed({.shift = 1}), ElementsAre(112, 123, 233));
  EXPECT_THAT(images_fed({.flip = 0.5}), ElementsAre(123, 321));
}

TEST(Network, MirrorsAnImageInEveryOtherEpoch) {
  Trial trial("dense(3)", {1, 1, 3}, 1, {.flip = 0.5, .epoch_rows = 7});
  ThreadPool pool(1);
  const auto objective = trial.network.objective(trial.examples, pool);
  const auto loss_at = [&](std::uint64_t position) {
    return objective->loss(trial.weights, {trial.rows, 1, position});
  };
  for (std::uint64_t position = 0; position < 50; ++position)
    EXPECT_EQ(loss_at(position) == loss_at(0), position / 7 % 2 == 0) << position;
}

TEST(Architecture, NamesTensorsAsPyTorchDoes) {
  const Network paper(
      parse_layers(
          "conv(10,5) maxpool(2) relu conv(20,5) maxpool(2) relu dense(50) relu dense(10)"),
      {Task::kClassification, {1, 28, 28}, 10});
  std::vector<std::string> names;
  for (const Tensor& tensor : paper.layout().tensors()) names.push_back(tensor.name);
  EXPECT_THAT(names, ElementsAre("0.weight", "0.bias", "3.weight", "3.bias", "7.weight", "7.bias",
                                 "9.weight", "9.bias"));
  EXPECT_EQ(paper.layout().parameters(), 21'840U);
}

TEST(Architecture, ReadsWhatItWrites) {
  const std::string text =
      "conv(8,3,stride=2,pad=1) residual(batchnorm leakyrelu(0.2)) avgpool(3,stride=1) "
      "dropout(0.1) residual(conv(4,3) residual(relu,shortcut=tanh),shortcut=conv(4,3) relu)";
  EXPECT_EQ(to_text(parse_layers(text)), text);
  EXPECT_EQ(to_text(parse_layers(" Conv( 8, size = 3 ), Max_Pool (2),ReLU() ")),
            "conv(8,3) maxpool(2) relu");
}

TEST(Architecture, SaysWhatIsWrong) {
  const auto problem_with = [](const std::string& text) {
    return error_from([&] {
      const Network network(parse_layers(text), {Task::kClassification, {1, 8, 8}, 3});
    });
  };
  EXPECT_THAT(problem_with("conv(4,3) rleu"), HasSubstr("'rleu' is not a layer"));
  EXPECT_THAT(problem_with("conv(4)"), HasSubstr("needs its size"));
  EXPECT_THAT(problem_with("conv(4,0)"), HasSubstr("size must be a whole number"));
  EXPECT_THAT(problem_with("conv(4,3,step=2)"), HasSubstr("'step=2' does not belong"));
  EXPECT_THAT(problem_with("conv(4,3 relu"), HasSubstr("not closed"));
  EXPECT_THAT(problem_with("dropout(1)"), HasSubstr("below 1"));
  EXPECT_THAT(problem_with("conv(4,5) conv(4,5)"), AllOf(HasSubstr("layer 1"), HasSubstr("4x4x4")));
  EXPECT_THAT(problem_with("dense(4) conv(4,1)"), HasSubstr("needs an image"));
  EXPECT_THAT(problem_with("residual(conv(2,1)) dense(3)"), HasSubstr("must keep the shape"));
  EXPECT_THAT(problem_with("relu whiten(4,2) dense(3)"), HasSubstr("must be the first"));
  EXPECT_THAT(problem_with("residual(mirror relu) dense(3)"), HasSubstr("must be the first"));
  EXPECT_THAT(problem_with("whiten(9,2) dense(3)"), HasSubstr("at most 8 channels"));
  EXPECT_THAT(problem_with("whiten(4,33,pad=16) dense(3)"), HasSubstr("limit"));
  EXPECT_THAT(problem_with("residual(conv(2,3,stride=2,pad=1)) dense(3)"),
              HasSubstr("shortcut=conv(2,1,stride=2)"));
  EXPECT_THAT(problem_with("residual(conv(2,1), shortcut=conv(3,1)) dense(3)"),
              HasSubstr("its shortcut gives 3x8x8"));
  EXPECT_THAT(problem_with("residual(relu, shortcut(relu))"), HasSubstr("shortcut=LAYERS"));
  EXPECT_THAT(problem_with("residual(relu, shortcut=)"), HasSubstr("empty list"));
  EXPECT_THAT(problem_with("dense(4)"), HasSubstr("end it with dense(3)"));
  EXPECT_THAT(problem_with("dense(60000000) dense(60000000) dense(3)"), HasSubstr("limit"));
  EXPECT_THAT(problem_with("conv(1,1,pad=60000000) dense(3)"), HasSubstr("limit"));
  std::string nested;
  for (int depth = 0; depth < 10'000; ++depth) nested += "residual(";
  EXPECT_THAT(problem_with(nested), HasSubstr("limit"));
}

}  // namespace schuss::net
