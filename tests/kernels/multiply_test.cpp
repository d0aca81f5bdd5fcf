#include "schuss/kernels/multiply.h"

#include <cmath>
#include <numeric>

#include "schuss/base/random.h"
#include "schuss/kernels/multiply_large.h"
#include "schuss/kernels/packed_weights.h"
#include "support/testing.h"

namespace schuss {
namespace {

enum class Form { kPlain, kSkippingZeros, kTransposed };

// Draws a product of an awkward shape, with strides wider than the rows or with listed rows, and
// compares the kernel with sums in double precision.
void check_random_product(Form form, std::uint64_t seed) {
  Random random(seed, Purpose::kSampling);
  const auto length = [&](std::uint32_t most) {
    return 1 + random.below(random.below(3) ? most : 5);
  };
  const std::size_t m = length(70);
  const std::size_t n = length(form == Form::kSkippingZeros ? 300 : 80);
  const std::size_t k = length(seed % 8 == 0 && form == Form::kTransposed ? 1300 : 170);
  const bool turned = form != Form::kTransposed && random.below(2) == 1;
  const bool accumulate = form == Form::kSkippingZeros || random.below(2) == 1;
  const std::size_t b_rows = form == Form::kTransposed ? n : k;
  const std::size_t b_stride = (form == Form::kTransposed ? k : n) + random.below(3);

  Buffer<float> a = random_floats((m + 1) * (k + 1), seed);
  for (float& value : a) value *= form != Form::kSkippingZeros || random.below(10) == 0 ? 1 : 0;
  const Buffer<float> b = random_floats(b_rows * b_stride, seed + 1);
  const Buffer<float> bias = random_floats(n, seed + 2);
  Buffer<float> c = random_floats(m * (n + 2), seed + 3);
  std::vector<std::int32_t> b_offsets(b_rows);
  std::vector<std::int32_t> c_offsets(m);
  for (auto& offset : b_offsets) offset = random.below((b_rows - 1) * b_stride + 1);
  for (auto& offset : c_offsets) offset = random.below((m - 1) * n + 1);
  const bool listed = random.below(2) == 1;

  const kernels::Product p = {
      m,
      n,
      k,
      {a.data(), turned ? 1 : k + 1},
      {b.data(), listed ? 0 : b_stride, listed ? b_offsets.data() : nullptr},
      {c.data(), n + 2, listed && accumulate ? c_offsets.data() : nullptr},
      accumulate,
      accumulate ? nullptr : bias.data(),
      turned ? m + 1 : 1};

  std::vector<double> expected(c.begin(), c.end());
  for (std::size_t i = 0; i < m; ++i) {
    double* row = &expected[p.c[i] - c.data()];
    if (!accumulate) std::copy(bias.begin(), bias.end(), row);
    for (std::size_t l = 0; l < k; ++l) {
      const double left = p.a[i][l * p.a_step];
      if (left == 0) continue;
      const float* right = form == Form::kTransposed ? nullptr : p.b[l];
      for (std::size_t j = 0; j < n; ++j)
        row[j] += left * (right != nullptr ? right[j] : p.b[j][l]);
    }
  }

  if (form == Form::kPlain) kernels::multiply(p);
  if (form == Form::kSkippingZeros) kernels::multiply_skipping_zeros(p);
  if (form == Form::kTransposed) kernels::multiply_transposed(p);
  for (std::size_t i = 0; i < c.size(); ++i) {
    ASSERT_NEAR(c[i], expected[i], 1e-6 * (k + m))
        << m << " x " << n << " x " << k << ", seed " << seed;
  }
}

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Multiply);

TEST_P(Multiply, AgreesWithItsSlowTwin) {
  for (const Form form : {Form::kPlain, Form::kSkippingZeros, Form::kTransposed}) {
    for (std::uint64_t seed = 0; seed < 100; ++seed) check_random_product(form, seed);
  }
}

TEST_P(Multiply, LargeProductsAgreeWithTheirSlowTwinHoweverTheyAreCut) {
  for (std::uint64_t seed = 0; seed < 48; ++seed) {
    Random random(seed, Purpose::kSampling);
    const std::size_t m = 1 + random.below(seed % 3 == 0 ? 600 : 70);
    const std::size_t n = 1 + random.below(seed % 3 == 1 ? 600 : 70);
    const std::size_t k = 1 + random.below(300);
    // Stored either way, and perhaps mostly zeros or some other value.
    const auto draw = [&](Buffer<float>& values, std::size_t rows, std::size_t columns) {
      const float blank = random.below(2) == 0 ? 0 : -0.4F;
      const bool sparse = random.below(2) == 0;
      values = random_floats(rows * columns, random.bits());
      for (float& value : values) value = sparse && random.below(4) > 0 ? blank : value;
      return random.below(2) == 0 ? kernels::Strided{values.data(), columns}
                                  : kernels::Strided{values.data(), 1, rows};
    };
    Buffer<float> a;
    Buffer<float> b;
    const Buffer<float> start = random_floats(m * n + 1, 1);
    const bool rounds = kernels::has_bfloat16() && seed % 4 == 3;
    kernels::LargeProduct::Operands p = {
        m,
        n,
        k,
        draw(a, m, k),
        draw(b, k, n),
        nullptr,
        seed % 2 == 0,
        start.data(),
        rounds ? kernels::Precision::kBfloat16 : kernels::Precision::kFloat32};
    const auto multiply = [&](std::size_t threads) {
      std::vector<float> c(start.begin(), start.end());
      p.c = c.data();
      p.cut = static_cast<kernels::LargeProduct::Cut>(threads % 3);
      const kernels::LargeProduct product(p, threads);
      Buffer<float> scratch(kernels::LargeProduct::scratch_floats());
      std::ranges::fill(scratch, NAN);
      for (std::size_t block = 0; block < product.blocks(); ++block)
        product.run(block, scratch.data());
      return c;
    };
    const std::vector<float> c = multiply(1);
    for (std::size_t i = 0; i < m * n; ++i) {
      double expected = start[p.accumulate ? i : i % n];
      for (std::size_t l = 0; l < k; ++l)
        expected += *p.a.from(i / n, l).data * *p.b.from(l, i % n).data;
      ASSERT_NEAR(c[i], expected, rounds ? 0.02 * std::sqrt(k) : 1e-6 * k) << "seed " << seed;
    }
    EXPECT_EQ(c.back(), start[m * n]);
    EXPECT_EQ(multiply(2 + random.below(30)), c) << "seed " << seed;
  }
}

TEST_P(Multiply, ALargeProductKeepsRowsApartOnAnyNumberOfThreads) {
  constexpr std::size_t kSide = 200;
  constexpr std::size_t kFilled = 190 * kSide;  // Most rows hold a huge fill value.
  Buffer<float> a = random_floats(kSide * kSide, 1);
  std::fill_n(a.data(), kFilled, 1e9F);
  Buffer<float> identity = random_floats(a.size(), 2);  // Nearly, but with nothing to skip.
  for (std::size_t i = 0; i < a.size(); ++i)
    identity[i] = i % (kSide + 1) == 0 ? 1 : 1e-9F * identity[i];
  Buffer<float> scratch(kernels::LargeProduct::scratch_floats());
  for (std::size_t threads = 1; threads <= 18; ++threads) {
    Buffer<float> c(a.size());
    const kernels::LargeProduct product({.m = kSide,
                                         .n = kSide,
                                         .k = kSide,
                                         .a = {a.data(), kSide},
                                         .b = {identity.data(), kSide},
                                         .c = c.data(),
                                         .cut = kernels::LargeProduct::Cut::kRows},
                                        threads);
    for (std::size_t block = 0; block < product.blocks(); ++block)
      product.run(block, scratch.data());
    for (std::size_t i = kFilled; i < a.size(); ++i) ASSERT_NEAR(c[i], a[i], 1e-6);
  }
}

TEST_P(Multiply, AppliesPackedWeightsOfAnyShape) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed, Purpose::kSampling);
    const std::size_t rows = 1 + random.below(20);
    const std::size_t outputs = 1 + seed;
    const std::size_t inputs = 1 + random.below(seed % 2 == 0 ? 9 : 90);
    const Buffer<float> weights = random_floats(outputs * inputs, 1);
    const Buffer<float> bias = random_floats(outputs, 2);
    Buffer<float> x = random_floats(rows * (inputs + 1), 3);
    for (std::size_t row = 0; row < rows; ++row) x[row * (inputs + 1) + inputs] = NAN;
    std::vector<float> y(rows * outputs + 1);
    kernels::PackedWeights packed(outputs, inputs);
    packed.pack(weights.data(), bias.data());
    packed.apply(rows, {x.data(), inputs + 1}, y.data());
    for (std::size_t i = 0; i < rows * outputs; ++i) {
      const float* row = &x[i / outputs * (inputs + 1)];
      const double expected = std::inner_product(row, row + inputs, &weights[i % outputs * inputs],
                                                 1.0 * bias[i % outputs]);
      ASSERT_NEAR(y[i], expected, 1e-6 * inputs) << outputs << " x " << inputs;
    }
    EXPECT_EQ(y.back(), 0);
  }
}

TEST_P(Multiply, TransposesAnyShape) {
  for (const std::size_t rows : {1, 3, 16, 37}) {
    for (const std::size_t columns : {1, 8, 21}) {
      const Buffer<float> from = random_floats(rows * (columns + 1), 1);
      std::vector<float> to(columns * (rows + 2));
      std::vector<float> expected = to;
      for (std::size_t i = 0; i < rows * columns; ++i) {
        expected[i % columns * (rows + 2) + i / columns] =
            from[i / columns * (columns + 1) + i % columns];
      }
      kernels::transpose(rows, columns, from.data(), columns + 1, to.data(), rows + 2);
      EXPECT_EQ(to, expected);
    }
  }
}

}  // namespace schuss
