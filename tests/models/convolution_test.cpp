#include "schuss/models/net/layers/convolution.h"

#include <cmath>

#include "schuss/base/random.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss::net {
namespace {

using kernels::Precision;

struct ConvolutionCase {
  kernels::Window window;
  std::size_t outputs;
  std::size_t rows;
  bool has_dx;
  bool pools = false;
  Precision precision = Precision::kFloat32;
};

// y, dx, and the weights' gradient added to ones.
using Results = std::array<std::vector<float>, 3>;
using Method = std::function<Traced(Program&, const Convolving&)>;

// x and dy are random.
Buffer<float> fed_values(const ConvolutionCase& test, std::size_t size) {
  return random_floats(test.rows * size, size);
}

AffineWeights weights_of(const ConvolutionCase& test, Layout& layout) {
  const kernels::Window& w = test.window;
  return {"0", {test.outputs, w.channels, w.size, w.size}, true, layout};
}

Results convolve(const ConvolutionCase& test, const Method& method) {
  const kernels::Window& w = test.window;
  Layout layout;
  Program program(true, test.rows, false, test.precision);
  const auto fed = [&](const Value& value) {
    const Array<float> all = fed_values(test, value.size());
    program.per_group({value}, [=](const Group& g) {
      std::copy_n(&all[g.first * value.size()], g.rows * value.size(), g[value]);
    });
    return value;
  };
  const auto keep = [&](const Value& value, std::vector<float>& all) {
    all.resize(test.rows * value.size());
    program.per_group({value}, [=, &all](const Group& g) {
      std::copy_n(g[value], g.rows * value.size(), &all[g.first * value.size()]);
    });
  };

  const Traced traced =
      method(program, {w,
                       weights_of(test, layout),
                       fed(program.value({w.channels, w.height, w.width}, test.has_dx)),
                       {.shape = {test.outputs, w.out_height(), w.out_width()}}});
  Results found;
  keep(traced.y, found[0]);
  const Value dx = traced.backward(fed(program.value(traced.y.shape)));
  if (test.has_dx) keep(dx, found[1]);
  program.link();

  ThreadPool pool(2);
  const Buffer<float> weights = random_floats(layout.size(), 1);
  found[2].assign(layout.size(), 1);
  program.set_weights(weights.data(), pool);
  program.run({weights.data(), {}, {all_rows(test.rows)}, pool, nullptr, found[2].data()});
  return found;
}

// From the definition.
Results convolve_slowly(const ConvolutionCase& test) {
  const kernels::Window& w = test.window;
  Layout layout;
  const AffineWeights affine = weights_of(test, layout);
  const std::size_t side = test.pools ? 2 : 1;
  const Shape out = {test.outputs, w.out_height() / side, w.out_width() / side};
  const Buffer<float> weights = random_floats(layout.size(), 1);
  const Buffer<float> x = fed_values(test, w.channels * w.height * w.width);
  const Buffer<float> dy = fed_values(test, out.size());
  std::vector<float> y;
  std::vector<double> dx(x.size());
  std::vector<double> gradient(layout.size(), 1);
  for (std::size_t i = 0; i < dy.size(); ++i) {
    const std::size_t output = i % out.channels;
    const std::size_t pixel = i % out.size() / out.channels;
    // Calls `use(index in x, index in the weights)` for a place in the pooling window.
    const auto for_each_term = [&](std::size_t place, const auto& use) {
      for (std::size_t tap = 0; tap < w.size * w.size; ++tap) {
        const std::size_t row =
            (pixel / out.width * side + place / 2) * w.stride + tap / w.size - w.pad;
        const std::size_t column =
            (pixel % out.width * side + place % 2) * w.stride + tap % w.size - w.pad;
        if (row >= w.height || column >= w.width) continue;
        const std::size_t in = ((i / out.size() * w.height + row) * w.width + column) * w.channels;
        const std::size_t weight = affine.weight_offset + output * affine.inputs + tap * w.channels;
        for (std::size_t c = 0; c < w.channels; ++c) use(in + c, weight + c);
      }
    };
    std::vector<double> sums(side * side, weights[affine.bias_offset + output]);
    for (std::size_t place = 0; place < sums.size(); ++place) {
      for_each_term(place, [&](auto in, auto weight) { sums[place] += x[in] * weights[weight]; });
    }
    const auto winner = std::ranges::max_element(sums);
    y.push_back(static_cast<float>(*winner));
    gradient[affine.bias_offset + output] += dy[i];
    for_each_term(winner - sums.begin(), [&](auto in, auto weight) {
      dx[in] += dy[i] * weights[weight];
      gradient[weight] += dy[i] * x[in];
    });
  }
  return {y, {dx.begin(), test.has_dx ? dx.end() : dx.begin()}, {gradient.begin(), gradient.end()}};
}

Method in_two_steps(decltype(direct::emit_forward) forward,
                    decltype(direct::emit_backward) backward) {
  return [=](Program& program, Convolving c) {
    c.y = program.value(c.y.shape);
    forward(program, c);
    return Traced{c.y, [=, &program](const Value& dy) { return backward(program, c, dy); }};
  };
}

// The largest difference, over the root mean square.
double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  double worst = 0;
  double squares = 1e-30;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double error = std::abs(found[i] - expected[i]);
    if (error > worst || std::isnan(error)) worst = error;
    squares += expected[i] * expected[i];
  }
  return worst * std::sqrt(static_cast<double>(expected.size()) / squares);
}

// Of an awkward shape, with filters of 3 to 5 pixels.
ConvolutionCase draw_case(std::uint64_t seed, std::uint32_t most_channels) {
  Random random(seed, Purpose::kSampling);
  const auto channels = [&] { return 1 + random.below(random.below(2) == 0 ? 12 : most_channels); };
  return {{channels(), 6 + random.below(4), 6 + random.below(11), 3 + seed % 3, 1,
           seed % 2 * random.below(6)},
          channels(),
          seed % 4 == 0 ? 1 : 2 + random.below(seed % 8 == 1 ? 40 : 3),
          seed % 5 > 0};
}

// Returns the largest error.
double check(const ConvolutionCase& test, const Results& expected, const Method& method,
             double tolerance) {
  const Results found = convolve(test, method);
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double error = relative_error(found[i], expected[i]);
    EXPECT_LT(error, tolerance) << "part " << i;
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Convolution);

TEST_P(Convolution, DirectAndWinogradFollowTheDefinition) {
  const Method plain = in_two_steps(direct::emit_forward, direct::emit_backward);
  const Method fast = in_two_steps(winograd::emit_forward, winograd::emit_backward);
  double rounded = 0;
  for (std::uint64_t seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    ConvolutionCase test = draw_case(seed, 52);
    if (seed % 9 == 3) test = {{131, 5, 3, 3, 1, 1}, 137, 1 + seed, seed > 3};  // Goes by points.
    const Results expected = convolve_slowly(test);
    check(test, expected, plain, 1e-5);
    check(test, expected, fast, 3e-5);
    if (!kernels::has_bfloat16()) continue;
    test.precision = Precision::kBfloat16;
    rounded = std::max(rounded, check(test, expected, plain, 0.02));
    EXPECT_GT(check(test, expected, fast, 0.2), 1e-3);
  }
  EXPECT_EQ(rounded > 1e-3, kernels::has_bfloat16());
}

TEST_P(Convolution, AStridedOneOfOddPatchesRoundsToo) {
  ConvolutionCase test = {{3, 45, 39, 7, 2, 3}, 21, 3, true};
  test.precision = Precision::kBfloat16;
  const double error = check(test, convolve_slowly(test),
                             in_two_steps(direct::emit_forward, direct::emit_backward), 0.02);
  EXPECT_EQ(error > 1e-3, kernels::has_bfloat16());
}

TEST_P(Convolution, NarrowWinogradFollowsTheDefinition) {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    ConvolutionCase test = draw_case(seed, 25);
    test.window.size = 3 + 2 * (seed / 2 % 2);
    test.outputs += 3;
    test.pools = seed % 3 > 0;
    check(
        test, convolve_slowly(test),
        [&](Program& program, const Convolving& c) { return narrow::emit(program, c, test.pools); },
        1e-4);
  }
}

TEST_P(Convolution, PooledFollowsTheDefinition) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    ConvolutionCase test = draw_case(seed, 70);
    test.window.channels = 1 + seed % 3;
    test.window.stride = test.window.size == 3 ? 2 : 1;
    test.has_dx = false;
    test.pools = true;
    check(test, convolve_slowly(test), pooled::emit, 1e-5);
  }
}

}  // namespace schuss::net
