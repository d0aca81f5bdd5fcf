#include "schuss/models/net/layers/convolution.h"

#include <cmath>

#include "schuss/base/random.h"
#include "schuss/train/trainer.h"
#include "support/testing.h"

namespace schuss::net {
namespace {

struct ConvolutionCase {
  kernels::Window window;
  std::size_t outputs;
  std::size_t rows;
  bool has_dx;
};

// y, dx and the weights' gradient, from random x, dy and weights.
std::array<std::vector<float>, 3> convolve_both_ways(const ConvolutionCase& test,
                                                     decltype(direct::emit_forward) forward,
                                                     decltype(direct::emit_backward) backward) {
  const kernels::Window& w = test.window;
  Layout layout;
  Program program(true, test.rows, false);
  const auto fed = [&](const Value& value) {
    const Array<float> all = random_floats(test.rows * value.size(), value.size());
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

  const Convolving c = {w,
                        {"0", {test.outputs, w.channels, w.size, w.size}, true, layout},
                        fed(program.value({w.channels, w.height, w.width}, test.has_dx)),
                        program.value({test.outputs, w.out_height(), w.out_width()})};
  std::array<std::vector<float>, 3> found;
  forward(program, c);
  keep(c.y, found[0]);
  const Value dx = backward(program, c, fed(program.value(c.y.shape)));
  if (test.has_dx) keep(dx, found[1]);
  program.link();

  ThreadPool pool(2);
  const Buffer<float> weights = random_floats(layout.size(), 1);
  found[2].assign(layout.size(), 1);
  program.set_weights(weights.data(), pool);
  program.run({weights.data(), {}, {all_rows(test.rows)}, pool, nullptr, found[2].data()});
  return found;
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

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Winograd);

TEST_P(Winograd, AgreesWithTheDirectConvolution) {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    Random random(seed, Purpose::kSampling);
    const auto channels = [&] { return 1 + random.below(random.below(2) == 0 ? 20 : 85); };
    const ConvolutionCase test = {
        {channels(), 5 + random.below(9), 5 + random.below(22), 3 + seed % 3, 1, random.below(6)},
        channels(),
        seed % 4 == 0 ? 1 : 2 + random.below(seed % 4 == 1 ? 18 : 3),
        seed % 5 > 0};
    const auto expected = convolve_both_ways(test, direct::emit_forward, direct::emit_backward);
    const auto found = convolve_both_ways(test, winograd::emit_forward, winograd::emit_backward);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_LT(relative_error(found[i], expected[i]), 3e-5) << "seed " << seed << ", part " << i;
    }
  }
}

}  // namespace schuss::net
